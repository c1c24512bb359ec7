//! Names on the hub: which are valid, and which stand for the same model.

/// Models from before the hub had owners, by prefix, and the owner that each has now.
const OWNERS: [(&str, &str); 9] = [
    ("bert-", "google-bert"),
    ("roberta-base-openai-detector", "openai-community"),
    ("roberta-large-openai-detector", "openai-community"),
    ("roberta-", "FacebookAI"),
    ("xlm-", "FacebookAI"),
    ("distilbert-", "distilbert"),
    ("distilroberta-", "distilbert"),
    ("distilgpt2", "distilbert"),
    ("gpt2", "openai-community"),
];

fn owner_of(short: &str) -> Option<&'static str> {
    let known = OWNERS.iter().find(|(prefix, _)| short.starts_with(prefix));
    known.map(|&(_, owner)| owner)
}

/// The short name of a model that has one (`roberta-large` for `FacebookAI/roberta-large`), else `name`.
pub(crate) fn short_name(name: &str) -> &str {
    match name.split_once('/') {
        Some((owner, short)) if owner_of(short).is_some_and(|o| o.eq_ignore_ascii_case(owner)) => {
            short
        }
        _ => name,
    }
}

/// `name`, then the model's other name if it has one.
pub(super) fn spellings(name: &str) -> Vec<String> {
    let short = short_name(name);
    let other = match owner_of(short) {
        _ if short != name => Some(short.to_owned()),
        Some(owner) if !name.contains('/') => Some(format!("{owner}/{name}")),
        _ => None,
    };
    [name.to_owned()].into_iter().chain(other).collect()
}

/// Whether `word` is safe as one part of a path and of a URL.
pub(super) fn is_plain(word: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte);
    (1..=200).contains(&word.len()) && !word.starts_with('.') && word.bytes().all(allowed)
}

/// Whether `name` is `model` or `owner/model`. The cache writes `/` as `--`, so no name holds that.
pub(super) fn is_model_name(name: &str) -> bool {
    name.split('/').count() <= 2 && is_revision(name) && !name.contains("--")
}

pub(super) fn is_revision(revision: &str) -> bool {
    revision.split('/').all(is_plain)
}

/// Whether `text` is a hash of so many hexadecimal digits.
pub(super) fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn is_commit(revision: &str) -> bool {
    is_hash(revision, 40)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_names_are_one_model() {
        assert_eq!(spellings("gpt2"), ["gpt2", "openai-community/gpt2"]);
        assert_eq!(spellings("distilbert/distilgpt2")[1], "distilgpt2");
        assert_eq!(short_name("FacebookAI/roberta-large"), "roberta-large");
    }

    #[test]
    fn another_owners_model_is_another_model() {
        assert_eq!(spellings("someone/roberta-large").len(), 1);
        assert_eq!(spellings("bert-fans/model").len(), 1);
    }
}
