//! What columns are for, and the names under which they are found unasked.

/// What a command expects its files to hold, which settles what a plain text file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Labels or scores. Lines that split evenly are a table; blank lines at the end are not rows.
    Labels,
    /// Any number of labels a row. As [`Labels`](Self::Labels), but an empty row may be an item.
    LabelSets,
    /// Prose. Only a header makes lines a table, and every line is a row.
    Sentences,
}

/// A part that a column can play.
#[derive(Debug, PartialEq, Eq)]
pub struct Role {
    /// The flag that names such a column.
    pub(crate) flag: &'static str,
    pub(crate) noun: &'static str,
    /// Usual names, and then names that count only where none of those is present.
    pub(crate) names: [&'static [&'static str]; 2],
}

impl Role {
    /// True labels, or reference texts.
    #[rustfmt::skip]
    pub const TRUTH: Self = Self {
        flag: "--truth",
        noun: "the truth",
        names: [
            &[
                "y_true", "ytrue", "truth", "true", "label", "labels", "actual", "target", "targets",
                "gold", "ground_truth", "groundtruth", "true_label", "true_labels", "true_class",
                "gold_label", "actual_label", "actual_class", "y_test", "reference", "references",
                "ref", "refs",
            ],
            &["expected", "observed", "obs", "gt", "tgt", "y", "class", "answer", "answers"],
        ],
    };

    /// Predicted labels or texts.
    #[rustfmt::skip]
    pub const PREDICTION: Self = Self {
        flag: "--pred",
        noun: "predictions",
        names: [
            &[
                "y_pred", "ypred", "pred", "preds", "prediction", "predictions", "predicted",
                "pred_label", "pred_labels", "predicted_label", "predicted_labels", "pred_class",
                "predicted_class", "y_hat", "yhat", "output", "outputs", "hypothesis", "hyp",
                "candidate",
            ],
            &[
                "estimate", "mt", "response", "completion", "generated", "generated_text", "generation",
                "prediction_text", "pred_text", "predict",
            ],
        ],
    };

    /// Scores or probabilities of the positive class.
    pub const SCORE: Self = Self {
        flag: "--score",
        noun: "scores",
        names: [
            &[
                "score",
                "scores",
                "y_score",
                "y_prob",
                "y_proba",
                "prob",
                "proba",
                "probability",
            ],
            &[],
        ],
    };

    /// Documents for a language model.
    pub const TEXT: Self = Self {
        flag: "--text",
        noun: "text",
        names: [&["text"], &["document", "content", "sentence"]],
    };

    /// Saved log-probabilities.
    pub const LOGPROBS: Self = Self {
        flag: "--logprobs",
        noun: "log-probabilities",
        names: [&["logprobs", "log_probs", "token_logprobs"], &[]],
    };
}

/// Names that a separate file of truth or of predictions can equally use.
pub(crate) const NEUTRAL: &[&str] = &["label", "labels", "class", "target", "y", "answer"];

/// Names of columns that identify a row.
const KEYS: &[&str] = &["id", "key", "uid", "uuid", "guid", "idx", "qid", "filename"];

/// A name without its case, outer spaces and choice of word separator.
pub(crate) fn plain(name: &str) -> String {
    let name = name.trim().trim_start_matches('.');
    name.to_lowercase().replace([' ', '-', '.'], "_")
}

/// Whether a name, such as `y_true` or `gold`, cannot mean predictions.
pub(crate) fn is_plainly_truth(name: &str) -> bool {
    let name = plain(name);
    Role::TRUTH.names[0].contains(&name.as_str()) && !NEUTRAL.contains(&name.as_str())
}

/// Whether a column is named as one that identifies a row.
pub(crate) fn is_key(name: &str) -> bool {
    KEYS.contains(&plain(name).as_str())
}

/// Whether a column holds the row numbers that pandas or R wrote.
pub(crate) fn is_index(name: &str) -> bool {
    name.starts_with("Unnamed: ")
        || name.starts_with("__index_level_")
        || matches!(name, "" | "index" | "rownames" | "...1")
}

/// The names whose presence marks a row as a header.
pub(crate) struct Wanted {
    /// The names that the user gave, as they were typed.
    typed: Vec<String>,
    /// Those and the first steps of dotted paths, in plain form.
    names: Vec<String>,
    /// The greatest number that a column was given by, or 0. With one, a table is expected.
    pub last_number: usize,
}

impl Wanted {
    pub fn new<'a>(columns: impl Iterator<Item = &'a str>) -> Self {
        let (numbers, names): (Vec<_>, Vec<_>) =
            columns.partition(|name| name.parse::<usize>().is_ok());
        let outermost = names
            .iter()
            .filter_map(|name| Some(name.split_once('.')?.0));
        Self {
            typed: names.iter().map(|&name| name.to_owned()).collect(),
            names: names.iter().copied().chain(outermost).map(plain).collect(),
            last_number: numbers
                .iter()
                .flat_map(|number| number.parse())
                .max()
                .unwrap_or(0),
        }
    }

    /// The first steps of the user's names that are none of these `fields`.
    pub fn lacking(&self, fields: &[String]) -> Vec<&str> {
        let is_field = |name: &str| fields.iter().any(|field| plain(field) == plain(name));
        let names = self.typed.iter().filter(|name| !is_field(name));
        let steps = names.filter_map(|name| name.split('.').next());
        steps
            .filter(|step| !step.is_empty() && !is_field(step))
            .collect()
    }

    /// Whether the user named this column.
    pub fn is_named(&self, cell: &str) -> bool {
        !cell.is_empty() && self.names.contains(&plain(cell))
    }

    /// Whether the user named this column, or its name is a usual one.
    pub fn is_known(&self, cell: &str) -> bool {
        let roles = [
            Role::TRUTH,
            Role::PREDICTION,
            Role::SCORE,
            Role::TEXT,
            Role::LOGPROBS,
        ];
        let mut usual = roles
            .iter()
            .flat_map(|role| role.names)
            .chain([KEYS])
            .flatten();
        let name = plain(cell);
        // `true` is far more often a label than a name.
        self.is_named(cell) || name != "true" && usual.any(|usual| *usual == name)
    }
}
