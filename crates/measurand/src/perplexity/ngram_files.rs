//! N-gram models from files and to them.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use measurand_input::{Format, InputOptions, TextStream, names_from_paths};
use measurand_models::ngram::{self, Corpus, Tables};

use super::files::PerplexityFiles;
use super::model::{Estimated, LanguageModel};
use super::options::NgramOptions;
use super::reader::{Part, Reader};
use crate::output::OutputFile;
use crate::progress::Unit;
use crate::{Error, Result, Run};

/// A corpus, and how an n-gram model is estimated from it.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct NgramFiles {
    /// Text with a sentence a line, or tables (default standard input)
    #[cfg_attr(feature = "clap", arg(value_name = "FILE"))]
    pub files: Vec<PathBuf>,
    /// The column of a table that holds the text
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub text: Option<String>,
    /// The order and the smoothing.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: NgramOptions,
    /// How the files are read.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub input: InputOptions,
}

impl NgramFiles {
    /// Reads the corpus and estimates its model.
    pub fn estimate(&self, run: &Run) -> Result<Estimated> {
        let files = PerplexityFiles {
            files: self.files.clone(),
            text: self.text.clone(),
            input: self.input.clone(),
            ..PerplexityFiles::default()
        };
        run.install(|| estimate(&files, &self.options, run))
    }
}

impl Estimated {
    /// Writes it to `file`, gzipped if the name ends in `.gz`.
    pub fn save(&self, file: OutputFile, run: &Run) -> Result<()> {
        save(&self.estimate.tables, file, run)
    }

    /// Writes it to `output`, which errors call `name`. A reader that has had enough is no failure.
    pub fn write(&self, output: impl Write + Send, name: &Path, run: &Run) -> Result<()> {
        write(&self.estimate.tables, output, name, run)
    }
}

fn save(tables: &Tables, mut file: OutputFile, run: &Run) -> Result<()> {
    let path = file.path().to_owned();
    if path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("gz"))
    {
        let mut gzip = GzEncoder::new(&mut file, Compression::fast());
        write(tables, &mut gzip, &path, run)?;
        gzip.finish()
            .map(drop)
            .map_err(|error| file.failure(&error))?;
    } else {
        write(tables, &mut file, &path, run)?;
    }
    file.commit()
}

fn write(tables: &Tables, output: impl Write + Send, name: &Path, run: &Run) -> Result<()> {
    run.install(|| match ngram::write_arpa(tables, output, &run.progress) {
        Err(ngram::Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(ngram::Error::Io(error)) => Err(Error::io(name, &error).context("cannot write")),
        written => Ok(written?),
    })
}

fn estimate(files: &PerplexityFiles, options: &NgramOptions, run: &Run) -> Result<Estimated> {
    let (order, smoothing) = options.resolve()?;
    let mut corpus = Corpus::default();
    run.progress.start("counting", files.size(), Unit::Bytes);
    Reader::open(files, true)?.read(&run.progress, &mut |part| {
        let Part::Documents(documents) = part else {
            unreachable!("only a whole file is a long document");
        };
        for document in documents {
            let added = document
                .text
                .lines()
                .try_for_each(|line| corpus.add_sentence(line));
            added.map_err(|error| Error::from(error).context(document.origin.place()))?;
        }
        let bytes = documents
            .iter()
            .map(|document| document.text.len() as u64 + 1);
        Ok(run.progress.advance(bytes.sum())?)
    })?;
    let estimate = ngram::estimate(corpus, order, smoothing, &run.progress);
    let path = &files.paths()[0];
    Ok(Estimated {
        estimate: estimate.map_err(|error| Error::from(error).context(path.display()))?,
        name: file_name(path),
        smoothing,
    })
}

/// The model of `--train`, which has the encoding of the `scored` files and, if it is a table, their text column.
pub(super) fn train(
    path: &Path,
    scored: &PerplexityFiles,
    options: &NgramOptions,
    run: &Run,
) -> Result<LanguageModel> {
    let mut files = PerplexityFiles {
        files: vec![path.to_owned()],
        input: InputOptions {
            encoding: scored.input.encoding.clone(),
            input_format: scored
                .input
                .input_format
                .filter(|format| *format == Format::Lines),
            ..InputOptions::default()
        },
        text: scored.text.clone(),
        ..PerplexityFiles::default()
    };
    if files.text.is_some() && (!path.is_file() || files.open(path)?.format() == Format::Lines) {
        files.text = None;
    }
    estimate(&files, options, run)?.into_model(run)
}

pub(super) fn file_name(path: &Path) -> String {
    names_from_paths(&[path.to_string_lossy()]).concat()
}

/// `encoding` is that of the text to be scored. The model is always read as UTF-8, as we write it.
pub(super) fn load_arpa(name: &str, encoding: Option<&str>, run: &Run) -> Result<LanguageModel> {
    let path = Path::new(name);
    if let Some(advice) = other_kind_of_model(path) {
        return Err(Error::input(advice).context(name));
    }
    let mut stream = TextStream::open(path, &InputOptions::default())?;
    run.progress.start("loading", stream.size(), Unit::Bytes);
    let (mut failure, mut reported) = (None, 0);
    let blocks = std::iter::from_fn(|| {
        let block = stream
            .next_bytes()
            .map_err(|error| failure = Some(error))
            .ok()??;
        // The parser sees a cancellation for itself.
        let _ = run.progress.advance(stream.bytes_read() - reported);
        reported = stream.bytes_read();
        Some(block.1)
    });
    let model = ngram::read_arpa(blocks.fuse(), &run.progress);
    if let Some(error) = failure {
        return Err(error.into());
    }
    let model = model.map_err(|error| Error::from(error).context(name))?;
    if encoding.is_some() && !model.is_utf8() {
        let problem = "its words are not UTF-8, and --encoding applies only to the text; convert the model with iconv";
        return Err(Error::input(problem).context(name));
    }
    Ok(LanguageModel::ngram(file_name(path), model))
}

fn other_kind_of_model(path: &Path) -> Option<&'static str> {
    let mut magic = [0; 8];
    // A pipe's first bytes could not be read again.
    File::open(Some(path).filter(|path| path.is_file())?)
        .ok()?
        .read_exact(&mut magic)
        .ok()?;
    match (&magic, path.extension().and_then(|end| end.to_str())) {
        (b"mmap lm ", _) => {
            Some("this is KenLM's binary format; give the ARPA file that it was built from")
        }
        ([b'G', b'G', b'U', b'F', ..], _) => Some(
            "GGUF models are not read; save the model's log-probabilities from a server, and give --logprobs",
        ),
        (_, Some("safetensors" | "bin" | "json" | "pt" | "pth")) => Some(
            "this is not an ARPA file; for a transformer, give the folder that holds its config.json",
        ),
        _ => None,
    }
}
