//! BERTScore's formula, worked on one pair.

use measurand_models::bertscore::{Alignment, Score, Token};

/// The terms of a sum that are written out.
const TERMS: usize = 8;

/// The steps for a pair, which has no alignment if a side is empty.
pub(super) fn lines(
    alignment: Option<&Alignment>,
    idf: bool,
    baseline: Option<Score>,
) -> Vec<String> {
    let score = alignment
        .map(|alignment| alignment.score)
        .unwrap_or_default();
    let Score {
        precision,
        recall,
        f1,
    } = score;
    let mut lines = match alignment {
        None => vec!["P = R = F = 0, since a text is empty".to_owned()],
        Some(Alignment {
            hypothesis,
            reference,
            ..
        }) => vec![
            format!(
                "P = mean best cosine of the hypothesis's tokens = {} = {precision:.4}",
                mean(hypothesis, idf)
            ),
            format!(
                "R = mean best cosine of the reference's tokens = {} = {recall:.4}",
                mean(reference, idf)
            ),
            format!(
                "F = 2PR / (P + R) = 2 × {precision:.4} × {recall:.4} / ({precision:.4} + {recall:.4}) = {f1:.4}"
            ),
        ],
    };
    if let Some(baseline) = baseline {
        let (b, rescaled) = (baseline.f1, score.rescaled(baseline).f1);
        lines.push(format!(
            "rescaled F = (F - baseline) / (1 - baseline) = ({f1:.4} - {b:.4}) / (1 - {b:.4}) = {rescaled:.4}"
        ));
    }
    lines
}

/// `("a" 0.990 + "cat" 0.975) / 2`, with each token's IDF as a factor if that is used.
fn mean(tokens: &[Token], idf: bool) -> String {
    let counted: Vec<_> = tokens
        .iter()
        .filter(|token| idf || token.weight > 0.0)
        .collect();
    let term = |Token { text, weight, best }: &Token| match idf {
        true => format!("{text:?} {best:.3} × idf {weight:.2}"),
        false => format!("{text:?} {best:.3}"),
    };
    let mut terms: Vec<_> = counted
        .iter()
        .take(TERMS)
        .map(|token| term(token))
        .collect();
    terms.extend((counted.len() > TERMS).then(|| "…".to_owned()));
    let total: f64 = counted.iter().map(|token| token.weight).sum();
    let decimals = if idf { 2 } else { 0 };
    format!("({}) / {total:.decimals$}", terms.join(" + "))
}
