//! The text task's accumulator, which is also its saved state.

use measurand_metrics::text::Tokenizer;
use serde::{Deserialize, Serialize};

use super::held::Held;
use super::language::{self, SAMPLED, Sample};
use super::neural::Neural;
use super::notes::Evidence;
use super::options::TextOptions;
use super::panel::{Described, Panel};
use super::segments::{Decoded, EmptyList, Segments};
use super::totals::{Scoring, Totals};
use crate::report::{Note, Task};
use crate::state::check_same_settings;
use crate::{Error, Report, Result, Run, Tally};

/// The running statistics of text metrics. The result does not depend on how segments are batched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Text {
    options: TextOptions,
    sample: Sample,
    neural: Neural,
    /// From the first segment on.
    totals: Option<Totals>,
    /// A copy of every segment so far, or of none. With `--idf` they are not yet in the totals.
    held: Held,
    /// Which columns of files were read as what.
    pub(super) inputs: Vec<String>,
    /// What was done in reading them.
    pub(super) notes: Vec<Note>,
}

impl Text {
    /// An empty tally. Bad options are refused here, before any work.
    pub fn new(options: TextOptions) -> Result<Self> {
        options.lang.as_deref().map(language::target).transpose()?;
        let tally = Self::empty(options, Neural::default());
        tally.panel()?;
        Ok(tally)
    }

    fn empty(options: TextOptions, neural: Neural) -> Self {
        Self {
            options,
            sample: Sample::default(),
            neural,
            totals: None,
            held: Held::default(),
            inputs: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The report on just these segments.
    pub fn score(options: TextOptions, segments: Segments, run: &Run) -> Result<Report> {
        Self::of_whole(options, segments, run)?.report(run)
    }

    /// The tally of segments that are the whole input, which saves keeping a copy of the first ones.
    pub fn of_whole(options: TextOptions, segments: Segments, run: &Run) -> Result<Self> {
        let mut tally = Self::new(options)?;
        tally.add_whole(segments, run)?;
        Ok(tally)
    }

    /// The options that it was made with.
    pub fn options(&self) -> &TextOptions {
        &self.options
    }

    /// Loads any model now, and not at the next update, so that clones share it.
    pub fn load_model(&mut self, run: &Run) -> Result<()> {
        if self.is_neural()? {
            self.neural.load(&self.options, run)?;
        }
        Ok(())
    }

    /// Scores more segments, with the same systems as before. An error leaves the tally as it was.
    pub fn update(&mut self, segments: Segments, run: &Run) -> Result<()> {
        segments.check()?;
        if segments.len() == 0 {
            return Ok(());
        }
        if let Some(totals) = &self.totals {
            totals.check_fits(&segments)?;
        }
        let sample = sampled(self.sample, &segments)?;
        let is_deferred = self.options.bertscore.needs_whole_corpus();
        let is_held = is_deferred || (!sample.closed && self.follows_script()?);
        let copy = is_held.then(|| Held::copy(segments.clone())).transpose()?;

        if is_deferred {
            self.check_unscored()?;
            let panel = self.ready(sample, &segments, run)?;
            self.totals
                .get_or_insert_with(|| Totals::new(&segments, &panel));
        } else if self.held.is_empty() || sample.tokenizer(&self.options) == self.tokenizer() {
            self.add(segments, sample, run)?;
        } else {
            let mut again = self.scored_again(sample, run)?;
            again.add(segments, sample, run)?;
            self.totals = again.totals;
        }
        self.sample = sample;
        match copy {
            Some(copy) => self.held.append(copy),
            None => self.held = Held::default(),
        }
        Ok(())
    }

    /// Scores segments that are the whole input, so that none needs to be held.
    pub(super) fn add_whole(&mut self, segments: Segments, run: &Run) -> Result<()> {
        segments.check()?;
        self.sample = sampled(self.sample, &segments)?;
        self.sample.closed = true;
        if segments.len() > 0 {
            self.add(segments, self.sample, run)?;
        }
        Ok(())
    }

    /// Scores a stream that is the whole input. `first` are its first batches, at least one, with
    /// [`SAMPLED`] segments if there are that many.
    #[cfg(feature = "files")]
    pub(super) fn add_stream<'s>(
        &mut self,
        first: &[Segments],
        batches: impl Iterator<Item = Result<Segments<'s>>> + Send,
        run: &Run,
    ) -> Result<()> {
        self.sample = first.iter().try_fold(self.sample, sampled)?;
        self.sample.closed = true;
        let panel = self.ready(self.sample, &first[0], run)?;
        if panel.neural().is_some() {
            return self.add_gathered(&first[0].names(), batches, run);
        }
        let scoring = Scoring {
            panel: &panel,
            neural: &self.neural,
            run,
        };
        let length = scoring.slice_length(first[0].systems.len());
        let slices = batches.flat_map(|batch| match batch {
            Ok(segments) => segments.into_slices(length).map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        self.totals
            .insert(Totals::new(&first[0], &panel))
            .add_all(slices, &scoring)
    }

    /// Reads far ahead of a model, which is slow: bad input then fails before the work, and the
    /// progress bar knows the total.
    #[cfg(feature = "files")]
    fn add_gathered<'s>(
        &mut self,
        systems: &[String],
        batches: impl Iterator<Item = Result<Segments<'s>>>,
        run: &Run,
    ) -> Result<()> {
        const MOST_BYTES: usize = 32 << 20;
        let (mut held, mut bytes) = (Held::default(), 0);
        for segments in batches {
            if bytes > MOST_BYTES && !self.options.bertscore.needs_whole_corpus() {
                self.add(
                    std::mem::take(&mut held).segments(systems),
                    self.sample,
                    run,
                )?;
                bytes = 0;
            }
            let copy = Held::copy(segments?)?;
            bytes += copy.bytes();
            held.append(copy);
        }
        self.add(held.segments(systems), self.sample, run)
    }

    /// Whether a model does the work, and shows its own progress.
    pub fn is_neural(&self) -> Result<bool> {
        Ok(self.panel()?.neural().is_some())
    }

    fn tokenizer(&self) -> Tokenizer {
        self.sample.tokenizer(&self.options)
    }

    fn panel(&self) -> Result<Panel> {
        Panel::new(&self.options, self.tokenizer(), &self.neural)
    }

    /// Whether the references' script decides how they are scored.
    fn follows_script(&self) -> Result<bool> {
        let is_named = self.options.lang.is_some() || self.options.bleu.tokenize.is_some();
        Ok(!is_named && self.panel()?.member("bleu").is_some())
    }

    /// Makes every check that can come before the work, loads any model, and gives the metrics.
    fn ready(&mut self, sample: Sample, segments: &Segments, run: &Run) -> Result<Panel> {
        run.check()?;
        run.system_names(&segments.names())?;
        if run.sharded && self.options.bertscore.needs_whole_corpus() {
            return Err(unshardable());
        }
        let panel = Panel::new(&self.options, sample.tokenizer(&self.options), &self.neural)?;
        if sample.closed {
            sample.check_words(&self.options, &panel)?;
        }
        if panel.neural().is_some() {
            self.neural.load(&self.options, run)?;
        }
        Ok(panel)
    }

    /// Adds to the totals alone, with the tokenizer that `sample` chooses.
    fn add(&mut self, segments: Segments, sample: Sample, run: &Run) -> Result<()> {
        let panel = self.ready(sample, &segments, run)?;
        let scoring = Scoring {
            panel: &panel,
            neural: &self.neural,
            run,
        };
        let length = scoring.slice_length(segments.systems.len());
        let at_once = segments.len() <= length || panel.neural().is_some();
        match &mut self.totals {
            Some(totals) if at_once => totals.add(segments, &scoring),
            totals => {
                // Work on a copy, since a later slice can fail.
                let mut copy = totals
                    .clone()
                    .unwrap_or_else(|| Totals::new(&segments, &panel));
                if at_once {
                    copy.add(segments, &scoring)?;
                } else {
                    copy.add_all(segments.into_slices(length).map(Ok), &scoring)?;
                }
                *totals = Some(copy);
                Ok(())
            }
        }
    }

    fn held_segments(&self) -> Segments<'_> {
        let systems = self.totals.as_ref().map(|totals| totals.ledger.systems());
        self.held.segments(systems.unwrap_or_default())
    }

    /// The held segments scored afresh as `sample` chooses, without writing their items twice.
    fn scored_again(&self, sample: Sample, run: &Run) -> Result<Self> {
        let run = Run {
            exhibits: true,
            threads: run.threads,
            progress: run.progress.clone(),
            ..Run::default()
        };
        let mut again = Self {
            sample,
            totals: None,
            ..self.clone()
        };
        again.add(self.held_segments(), sample, &run)?;
        Ok(again)
    }

    /// With `--idf`, segments can join only those that are still held.
    fn check_unscored(&self) -> Result<()> {
        match &self.totals {
            Some(totals) if totals.ledger.items() > 0 => Err(unshardable()),
            _ => Ok(()),
        }
    }

    /// The settings that shards must share. A tally with no segments has chosen no tokenizer and
    /// loaded no model, so `other`'s stand in.
    fn settings(&self, other: &Self) -> Result<String> {
        let chooser = if self.totals.is_some() { self } else { other };
        Ok(Panel::new(
            &self.options,
            chooser.sample.tokenizer(&self.options),
            &chooser.neural,
        )?
        .settings())
    }

    /// Adds a later shard, once both have the tokenizer that their joint `sample` chooses.
    fn absorb(&mut self, other: Self, sample: Sample) -> Result<()> {
        check_same_settings(&self.settings(&other)?, &other.settings(self)?)?;
        match (&mut self.totals, other.totals) {
            (_, None) => return Ok(()),
            (Some(ours), Some(theirs)) => {
                ours.merge(theirs)?;
                self.inputs.retain(|input| other.inputs.contains(input));
            }
            (None, theirs) => {
                (self.totals, self.neural, self.inputs) = (theirs, other.neural, other.inputs);
            }
        }
        self.sample = sample;
        self.held.append(other.held);
        if sample.closed && !self.options.bertscore.needs_whole_corpus() {
            self.held = Held::default();
        }
        self.notes.extend(other.notes);
        Ok(())
    }

    /// This tally with the tokenizer that `sample` chooses, if it has another and can still change.
    fn retokenized(&self, sample: Sample) -> Result<Option<Self>> {
        if self.held.is_empty() || sample.tokenizer(&self.options) == self.tokenizer() {
            return Ok(None);
        }
        if self.options.bertscore.needs_whole_corpus() {
            return Ok(Some(Self {
                sample,
                ..self.clone()
            }));
        }
        self.scored_again(sample, &Run::default()).map(Some)
    }
}

/// `sample`, with as many of these segments' references as it still takes.
fn sampled(mut sample: Sample, segments: &Segments) -> Result<Sample> {
    if !sample.closed {
        let first = Decoded::new(segments.slice(0..segments.len().min(SAMPLED)))?;
        // The scoring refuses an empty list, where it must.
        sample.add(&first.batch(EmptyList::NoAnswer)?);
    }
    Ok(sample)
}

fn unshardable() -> Error {
    Error::input(
        "--idf weighs each token by all the references, so its scores cannot be saved as shards or \
         added to; score everything in one run, or leave out --idf",
    )
}

impl Tally for Text {
    const TASK: Task = Task::Text;

    fn merge(&mut self, other: Self) -> Result<()> {
        if self.options.bertscore.needs_whole_corpus() {
            self.check_unscored().and(other.check_unscored())?;
        }
        let mut sample = self.sample;
        sample.merge(other.sample);
        let other = other.retokenized(sample)?.unwrap_or(other);
        match self.retokenized(sample)? {
            Some(mut again) => again.absorb(other, sample).map(|()| *self = again),
            None => self.absorb(other, sample),
        }
    }

    fn report(&self, run: &Run) -> Result<Report> {
        if self.options.bertscore.needs_whole_corpus() && !self.held.is_empty() {
            let mut whole = Self::empty(self.options.clone(), self.neural.clone());
            whole.add_whole(self.held_segments(), run)?;
            return whole.report(run);
        }
        let totals = self
            .totals
            .as_ref()
            .ok_or_else(|| Error::input("there are no segments to score"))?;
        let (options, sample, panel) = (&self.options, &self.sample, &self.panel()?);
        sample.check_words(options, panel)?;
        let resampling = run.statistics.resampling()?.filter(|_| !totals.clustered);
        let formulas = Described {
            panel,
            references: totals.seen.references_each(),
            independent: resampling.map(|resampling| resampling.confidence),
        };
        let (systems, comparisons) = totals.ledger.score(&formulas, run)?;
        let mut report = Report::new(Task::Text, "segment", systems, comparisons, run)?;

        let names: Vec<&str> = report.systems.iter().map(|system| &*system.name).collect();
        let evidence = Evidence {
            options,
            panel,
            sample,
            seen: &totals.seen,
            ledger: &totals.ledger,
            names: &names,
        };
        report.notes = [self.notes.clone(), evidence.notes()?].concat();
        report.inputs.clone_from(&self.inputs);
        if run.explain {
            self.neural.explain(&mut report.systems, run)?;
        }
        if run.exhibits {
            let mut exhibits = totals.examples.exhibits(panel);
            for example in exhibits.worst.iter_mut().chain(&mut exhibits.differing) {
                self.neural.illustrate(example, options, run)?;
            }
            report.exhibits = exhibits;
        }
        Ok(report)
    }

    fn is_valid(&self) -> bool {
        match (&self.totals, self.panel()) {
            (Some(totals), Ok(panel)) => {
                totals.is_valid(&panel) && self.held.is_valid(totals.ledger.systems().len())
            }
            (None, Ok(_)) => self.held.is_empty(),
            (_, Err(_)) => false,
        }
    }
}
