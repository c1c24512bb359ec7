//! What `--lang` or, without it, the first references' script decides.

use measurand_metrics::text::{Batch, Script, ScriptCounts, Tokenizer};
use serde::{Deserialize, Serialize};

use super::options::TextOptions;
use super::panel::Panel;
use crate::{Error, Result};

/// How many references are looked at.
pub(super) const SAMPLED: usize = 1000;

/// The code of the target language in `zh`, `en-zh`, `zh-CN`, `en-zh_Hans` or `pt-br`.
pub(super) fn target(lang: &str) -> Result<String> {
    const REGIONS: [&str; 10] = ["cn", "hk", "jp", "us", "gb", "au", "mx", "at", "ch", "in"];
    const LOCALES: [[&str; 2]; 3] = [["zh", "tw"], ["zh", "sg"], ["pt", "br"]];
    let is_code =
        |part: &str| (2..=3).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_alphabetic());
    let is_lower = |part: &str| part.bytes().all(|byte| byte.is_ascii_lowercase());

    let mut parts = lang
        .trim()
        .split('-')
        .map(|part| part.split('_').next().unwrap_or(part));
    let Some(first) = parts.next().filter(|part| is_code(part)) else {
        return Err(Error::input(format!(
            "--lang is {lang:?}; give a code such as en or zh, or a pair such as en-zh"
        )));
    };
    // After a language in lower case, capitals mark a region.
    let codes = parts.filter(|part| is_code(part) && is_lower(part) == is_lower(first));
    let codes = codes.map(str::to_ascii_lowercase);
    Ok(codes.fold(first.to_ascii_lowercase(), |language, code| {
        let is_region = REGIONS.contains(&&*code) || LOCALES.contains(&[&language, &code]);
        if is_region { language } else { code }
    }))
}

/// The letters of the first references.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sample {
    counts: ScriptCounts,
    references: usize,
    /// No more references count, so what follows from the sample is final.
    pub closed: bool,
}

impl Sample {
    pub(super) fn add(&mut self, batch: &Batch) {
        for reference in (0..batch.len()).flat_map(|segment| batch.references(segment)) {
            if self.closed {
                break;
            }
            self.counts.merge(ScriptCounts::of(reference));
            self.references = self.references.saturating_add(1);
            self.closed = self.references >= SAMPLED;
        }
    }

    /// Takes in a later shard's sample, unless this one is closed.
    pub(super) fn merge(&mut self, later: Self) {
        if !self.closed {
            self.counts.merge(later.counts);
            self.references = self.references.saturating_add(later.references);
            self.closed = later.closed || self.references >= SAMPLED;
        }
    }

    /// The script of the references or, where `--lang` names one that differs from Latin's, that.
    pub(super) fn script(&self, options: &TextOptions) -> Script {
        let named = named_script(options).filter(|&script| script != Script::Spaced);
        named.unwrap_or_else(|| self.counts.script())
    }

    pub(super) fn lacks_spaces(&self) -> bool {
        self.counts.lacks_spaces()
    }

    pub(super) fn tokenizer(&self, options: &TextOptions) -> Tokenizer {
        options
            .bleu
            .tokenize
            .unwrap_or_else(|| match named_script(options) {
                // sacrebleu would use MeCab, which splits within Korean's spaced words.
                Some(Script::Korean) => Tokenizer::Char,
                script => script.unwrap_or_else(|| self.counts.script()).tokenizer(),
            })
    }

    /// The metrics that would take whole phrases of the references for words, and what to say of each.
    pub(super) fn misfits(
        &self,
        options: &TextOptions,
        panel: &Panel,
    ) -> Vec<(&'static str, String)> {
        let ter = &options.ter;
        let advice = [
            (
                "wer",
                "use CER (cer in --metrics), or split both sides into words first",
            ),
            (
                "ter",
                "--ter-normalized with --ter-asian-support splits Chinese characters",
            ),
            ("token_f1", "rouge1 is the same F-score by character"),
        ];
        let misfits = advice.into_iter().filter(|&(name, _)| {
            let splits = name == "ter" && ter.ter_normalized && ter.ter_asian_support;
            panel.member(name).is_some() && !splits && self.lacks_spaces()
        });
        let problem = |name| {
            format!(
                "references have no spaces between words, so {name} takes whole phrases for words"
            )
        };
        misfits
            .map(|(name, advice)| (name, format!("{}; {advice}", problem(name))))
            .collect()
    }

    /// Refuses WER among those, unless a setting says that spaces do mark the words.
    pub(super) fn check_words(&self, options: &TextOptions, panel: &Panel) -> Result<()> {
        let (tokenize, script) = (options.bleu.tokenize, named_script(options));
        let claims_spaces = script.is_some_and(|script| !script.is_unspaced())
            || tokenize.is_some_and(|by| !matches!(by, Tokenizer::Zh | Tokenizer::Char));
        let mut misfits = self.misfits(options, panel).into_iter();
        match misfits.find(|&(name, _)| name == "wer" && !claims_spaces) {
            Some((_, problem)) => Err(Error::input(format!("the {problem}"))),
            None => Ok(()),
        }
    }
}

fn named_script(options: &TextOptions) -> Option<Script> {
    let code = target(options.lang.as_ref()?).ok()?;
    Some(Script::of_language(&code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_is_found_among_sources_and_regions() {
        for lang in [
            "zh",
            "ZH",
            "en-zh",
            "EN-ZH",
            "zh-CN",
            "zh-tw",
            "zh_Hans",
            "zh-Hant-TW",
            "en-US-zh_CN",
        ] {
            assert_eq!(target(lang).unwrap(), "zh", "{lang}");
        }
        assert_eq!(target("zh-en").unwrap(), "en");
        assert!(target("chinese").is_err());
    }
}
