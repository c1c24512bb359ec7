//! A user's table of baselines, as bert_score writes them: `LAYER,P,R,F`, a row for each layer.

use super::Score;

/// The baseline of `layer` in `table`, or what is wrong with the table.
pub fn baseline_in(table: &str, layer: usize) -> Result<Score, String> {
    let lines = table.lines().zip(1..);
    let mut lines = lines.filter(|(line, _)| !cells(line).all(str::is_empty));
    let is_header = |line: &str| {
        let names = cells(line).map(str::to_uppercase);
        names.eq(["LAYER", "P", "R", "F"])
    };
    if !lines.next().is_some_and(|(line, _)| is_header(line)) {
        return Err("its first line must be the header LAYER,P,R,F".into());
    }
    let is_layer =
        |line: &str| cells(line).next().and_then(|n| n.parse().ok()) == Some(layer as f64);
    let mut rows = lines.filter(|(line, _)| is_layer(line));
    match (rows.next(), rows.next()) {
        (None, _) => Err(format!("it has no row for layer {layer}")),
        (_, Some((_, number))) => Err(format!("line {number} is a second row for layer {layer}")),
        (Some((line, number)), None) => parse_figures(cells(line).skip(1)).ok_or_else(|| {
            format!("line {number} must hold the layer and three numbers below 1, not {line:.80?}")
        }),
    }
}

/// bert_score separates by commas in files named `.tsv`, so a spreadsheet may save them either way.
fn cells(line: &str) -> impl Iterator<Item = &str> {
    let cells = line.split([',', '\t']);
    cells.map(|cell| cell.trim().trim_matches('"'))
}

/// P, R and F, if there are three and each leaves room to rescale.
pub(super) fn parse_figures<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Score> {
    let figure = |cell: &str| cell.parse().ok().filter(|b| (-1.0..1.0).contains(b));
    let figures: Vec<f64> = cells.map(figure).collect::<Option<_>>()?;
    let [precision, recall, f1] = figures.try_into().ok()?;
    Some(Score {
        precision,
        recall,
        f1,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_row_is_found_by_its_layer() {
        for table in [
            "LAYER,P,R,F\n0,0.1,0.1,0.1\n2,0.5,0.6,0.7\n",
            "\"layer\"\tp\tr\tf\r\n\r\n2.0\t0.5\t 0.6\t0.7\r\n",
        ] {
            let score = baseline_in(table, 2).unwrap();
            assert_eq!([score.precision, score.recall, score.f1], [0.5, 0.6, 0.7]);
        }
    }

    #[test]
    fn a_bad_table_is_refused() {
        for (table, words) in [
            ("", "header"),
            ("LAYER,F,P,R\n2,0.5,0.6,0.7", "header"),
            ("LAYER,P,R,F\n1,0.5,0.6,0.7", "no row for layer 2"),
            ("LAYER,P,R,F\n2,0.5,0.6,1", "line 2"),
            ("LAYER,P,R,F\n2,0.5,NaN,0.7", "line 2"),
            ("LAYER,P,R,F\n2,0,0,0\n2,0,0,0", "line 3"),
        ] {
            assert!(
                baseline_in(table, 2).unwrap_err().contains(words),
                "{table}"
            );
        }
    }
}
