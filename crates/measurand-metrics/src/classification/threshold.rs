//! Choosing the score at which to call an item positive.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::outcomes::{Fraction, Outcomes};
use super::ranking::Ranked;

/// What a threshold is chosen for.
///
/// ```
/// use measurand_metrics::classification::threshold::Goal;
///
/// assert_eq!("recall >= 0.9".parse(), Ok(Goal::Recall(0.9)));
/// assert_eq!("cost:fn=5,fp=1".parse(), Ok(Goal::Cost { fp: 1.0, fn_: 5.0 }));
/// assert!("recall>=90".parse::<Goal>().is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Goal {
    /// The best F1.
    F1,
    /// The best recall + specificity - 1 (Youden 1950).
    Youden,
    /// The least total cost of errors.
    Cost {
        /// The price of a false positive.
        fp: f64,
        /// The price of a false negative.
        fn_: f64,
    },
    /// The best recall with at least this precision.
    Precision(f64),
    /// The best precision with at least this recall.
    Recall(f64),
    /// The best recall with at least this specificity.
    Specificity(f64),
}

impl Goal {
    /// How good these outcomes are, if they are allowed at all.
    fn merit(self, o: &Outcomes) -> Option<f64> {
        let reaches =
            |fraction: Fraction, floor| fraction.value().is_some_and(|value| value >= floor);
        match self {
            Self::F1 => o.f_score(1.0).value(),
            // J times positives times negatives, in which equal values are exactly equal.
            Self::Youden => Some(o.tp * o.tn - o.fp * o.fn_),
            Self::Cost { fp, fn_ } => Some(-(fp * o.fp + fn_ * o.fn_)),
            Self::Precision(floor) => reaches(o.precision(), floor).then_some(o.tp),
            Self::Specificity(floor) => reaches(o.specificity(), floor).then_some(o.tp),
            // Of two thresholds with one precision, the one that finds more is the better.
            Self::Recall(floor) => o.precision().value().filter(|_| reaches(o.recall(), floor)),
        }
    }

    /// The best threshold, unless none meets the floor. It is infinite if nothing should be called
    /// positive. Among equals it is the highest, but under a floor on recall the one that finds most.
    pub fn choose(self, ranked: &impl Ranked) -> Option<f64> {
        let (positives, negatives) = ranked.totals();
        let none = Outcomes {
            fn_: positives,
            tn: negatives,
            ..Outcomes::default()
        };
        let mut best = matches!(self, Self::Cost { .. })
            .then(|| self.merit(&none))
            .flatten()
            .map(|merit| (merit, f64::INFINITY));
        let mut found = 0.0;
        for (threshold, outcomes) in ranked.operating_points() {
            let finds_more = outcomes.tp > std::mem::replace(&mut found, outcomes.tp);
            let Some(merit) = self.merit(&outcomes).filter(|_| finds_more) else {
                continue;
            };
            if best.is_none_or(|(most, _)| {
                merit > most || merit == most && matches!(self, Self::Recall(_))
            }) {
                best = Some((merit, threshold));
            }
        }
        best.map(|(_, threshold)| threshold)
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some(prices) = text.strip_prefix("cost:") {
            let (first, second) = prices.split_once(',')?;
            let price = |name| {
                let price: f64 = [first, second]
                    .iter()
                    .find_map(|price| price.strip_prefix(name))?
                    .parse()
                    .ok()?;
                (price.is_finite() && price >= 0.0).then_some(price)
            };
            return Some(Self::Cost {
                fp: price("fp=")?,
                fn_: price("fn=")?,
            });
        }
        let (name, floor) = match text.split_once(">=") {
            Some((name, floor)) => (
                name,
                Some(
                    floor
                        .parse()
                        .ok()
                        .filter(|floor| (0.0..=1.0).contains(floor))?,
                ),
            ),
            None => (text, None),
        };
        match (name, floor) {
            ("f1", None) => Some(Self::F1),
            ("youden", None) => Some(Self::Youden),
            ("precision", Some(floor)) => Some(Self::Precision(floor)),
            ("recall" | "sensitivity", Some(floor)) => Some(Self::Recall(floor)),
            ("specificity", Some(floor)) => Some(Self::Specificity(floor)),
            _ => None,
        }
    }
}

impl FromStr for Goal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(&text.replace(' ', "").to_lowercase()).ok_or_else(|| {
            format!(
                "{text:?} is none of f1, youden, cost:fp=1,fn=5, 'precision>=0.9', 'recall>=0.9' and \
                 'specificity>=0.9'; a floor lies between 0 and 1, and a shell needs the quotes"
            )
        })
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::F1 => write!(f, "f1"),
            Self::Youden => write!(f, "youden"),
            Self::Cost { fp, fn_ } => write!(f, "cost:fp={fp},fn={fn_}"),
            Self::Precision(floor) => write!(f, "precision>={floor}"),
            Self::Recall(floor) => write!(f, "recall>={floor}"),
            Self::Specificity(floor) => write!(f, "specificity>={floor}"),
        }
    }
}

impl From<Goal> for String {
    fn from(goal: Goal) -> Self {
        goal.to_string()
    }
}

impl TryFrom<String> for Goal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classification::ranking::Placement;

    #[test]
    fn each_goal_finds_the_threshold_worked_by_hand() {
        let scores = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2];
        let placement = Placement::new(
            &scores,
            &[false, true, true, false, false, true, false, false],
            Some(1),
        );
        let choose = |goal: &str| {
            goal.parse::<Goal>()
                .unwrap()
                .choose(&placement.weigh([1.0; 8]))
        };
        assert_eq!(choose("f1"), Some(0.7));
        assert_eq!(choose("youden"), Some(0.7));
        assert_eq!(choose("cost:fp=1,fn=5"), Some(0.4));
        assert_eq!(choose("cost:fp=5,fn=1"), Some(f64::INFINITY));
        assert_eq!(choose("recall>=0.9"), Some(0.4));
        assert_eq!(choose("precision>=0.5"), Some(0.4));
        assert_eq!(choose("precision>=0.7"), None);
        assert_eq!(choose("specificity>=0.8"), Some(0.7));
    }
}
