//! Separators, quotes, line ends and encodings.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{labels, sentences};

const CLEAN: [&str; 3] = ["cat|cat", "dog|cat", "dog|dog"];

#[test]
fn every_way_of_saving_a_table_gives_the_clean_rows() {
    let files = [
        "truth,pred\ncat,cat\ndog,cat\ndog,dog",
        "\u{feff}truth,pred\r\ncat,cat\r\ndog,cat\r\ndog,dog\r\n",
        "truth,pred\rcat,cat\rdog,cat\rdog,dog\r",
        "truth;pred;p\ncat;cat;0,5\ndog;cat;0,1\ndog;dog;1\n",
        "sep=;\ntruth;pred\ncat;cat\ndog;cat\ndog;dog\n",
        "truth\tpred\ncat\tcat\ndog\tcat\ndog\tdog\n",
        "truth|pred\ncat|cat\ndog|cat\ndog|dog\n",
        "Y True, Y-Pred\ncat, cat\ndog, \"cat\"\ndog, dog\n",
        "Run 3,\n\ntruth,pred\ncat,cat\n,\ndog,cat\n\ndog,dog\n , \n\n",
        "Model,resnet\nDate,today\ntruth,pred\ncat,cat\ndog,cat\ndog,dog\n",
        ",truth,pred\n0,cat,cat\n1,dog,cat\n2,dog,dog\n",
        "\"\",\"truth\",\"pred\"\r\n\"1\",\"cat\",\"cat\"\r\n\"2\",\"dog\",\"cat\"\r\n\"3\",\"dog\",\"dog\"\r\n",
        "\"truth\" \"pred\"\n\"1\" \"cat\" \"cat\"\n\"2\" \"dog\" \"cat\"\n\"3\" \"dog\" \"dog\"\n",
        "# truth,pred\ncat,cat\ndog,cat\ndog,dog\n",
        "truth,pred\ncat,cat\n\u{feff}truth,pred\ndog,cat\ndog,dog\n",
        "truth,pred,,\ncat,cat\ndog,cat,,\ndog,dog,,,\n",
        "truth,pred\ncat,cat\ntruth,pred\ndog,cat\ndog,dog\n",
    ];
    for content in files {
        for name in ["p.csv", "p.txt"] {
            assert_eq!(
                labels().file(name, content).rows(),
                CLEAN,
                "{name}: {content:?}"
            );
        }
    }
}

#[test]
fn encodings_and_gzip() {
    let text = "truth\tpred\ncafé\tthé\n";
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let latin: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&utf16(&format!("\u{feff}{text}"))).unwrap();
    let gzip = gzip.finish().unwrap();
    assert_eq!(labels().file("p.tsv.gz", &gzip).rows(), ["café|thé"]);
    assert_eq!(
        labels()
            .file("p.txt", &latin)
            .option("encoding", "latin-1")
            .rows(),
        ["café|thé"]
    );
    labels()
        .file("p.txt", &latin)
        .fails_with(&["line 2", "0xE9", "--encoding"]);
    labels()
        .file("p.txt", &latin)
        .option("encoding", "utf-8")
        .fails_with(&["line 2"]);
    labels()
        .file("p.txt", utf16(text))
        .fails_with(&["--encoding utf-16le"]);
    labels()
        .file("p.gz", &gzip[..gzip.len() - 9])
        .fails_with(&["p.gz", "cut off"]);
}

#[test]
fn an_encoding_never_garbles_in_silence() {
    let run = || {
        labels()
            .reference("g.txt", b"caf\xe9\n")
            .file("p.txt", "café\n")
    };
    run().fails_with(&["g.txt=windows-1252"]);
    run()
        .option("encoding", "cp1252")
        .fails_with(&["p.txt", "is UTF-8", "FILE="]);
    let run = run();
    let own = format!("{}=cp1252", run.write("g.txt", b"caf\xe9\n").display());
    assert_eq!(run.option("encoding", &own).rows(), ["café|café"]);

    let lines = |content: &[u8]| labels().reference("g.txt", "a\nb\n").file("p.txt", content);
    lines(b"a\n\x81 \n")
        .option("encoding", "shift_jis")
        .fails_with(&["line 2", "Shift_JIS"]);
    lines(b"\xff\xfea\0\n\0\x00\xd8\n\0").fails_with(&["line 2", "UTF-16LE"]);
    lines(b"\xef\xbb\xbfa\n\xe9\n")
        .option("encoding", "cp1252")
        .fails_with(&["line 2", "0xE9"]);
}

#[test]
fn quoted_line_ends_survive_block_boundaries() {
    let row = |n: usize| format!("\"{n} \"\"a\"\",\r\n\nb\",5\" disk\r\n");
    let content = format!("ref,hyp\r\n{}", (0..20_000).map(row).collect::<String>());
    let expected: Vec<_> = (0..20_000)
        .map(|n| format!("{n} \"a\",\n\nb|5\" disk"))
        .collect();
    assert!(sentences().file("p.csv", &content).rows() == expected);
    // The header, and three lines a row, come before the row that is too long.
    sentences()
        .file("p.csv", content + "a,b,c\n")
        .fails_with(&["line 60002", "3 cell"]);
}

#[test]
fn an_unclosed_quote_never_swallows_rows() {
    for rest in ["b,b\nc,c\n", "b,\"b\"\nc,c\n", &"b,b\n".repeat(100_000)] {
        labels()
            .file("p.csv", format!("truth,pred\na,a\na,\"a\n{rest}"))
            .fails_with(&["line 3", "quote"]);
    }
}

#[test]
fn tsv_is_read_with_quotes_only_if_they_are_sound() {
    let rows = |content| sentences().file("p.tsv", content).rows();
    assert_eq!(
        rows("ref\thyp\n\"Go,\" he said\t\"Go\"\n"),
        ["\"Go,\" he said|\"Go\""]
    );
    assert_eq!(
        rows("ref\thyp\na\t\"Go\nb\thome\"\n"),
        ["a|\"Go", "b|home\""]
    );
    assert_eq!(
        rows("ref\thyp\n\"\"\"Go\"\"\"\t\"a\nb\"\n"),
        ["\"Go\"|a\nb"]
    );
}

#[test]
fn a_row_of_another_width_is_an_error() {
    labels()
        .file("p.csv", "truth,pred\na,a\nb\nc,c\n")
        .fails_with(&["p.csv, line 3", "1 cell"]);
    labels()
        .file("p.csv", "truth,pred\n1,0,9\n0,0,2\n")
        .fails_with(&["line 2", "3 cell"]);
}

#[test]
fn a_blank_in_a_single_column_keeps_its_place() {
    for (name, content) in [
        ("p.txt", "a\n\nb\n\n\n"),
        ("p.csv", "\"pred\"\n\"a\"\n\n\"b\"\n\n"),
    ] {
        assert_eq!(
            labels()
                .reference("g.txt", "a\nb\na\n")
                .file(name, content)
                .rows(),
            ["a|a", "b|", "a|b"]
        );
    }
}

#[test]
fn decimal_commas_follow_the_file() {
    let score = |content: &str| {
        let (mut batches, slots) = labels().file("p.csv", content).stream().unwrap();
        batches.next().unwrap().unwrap()[slots[1]]
            .number(0)
            .map_err(|error| error.to_string())
    };
    assert_eq!(score("truth;pred\n1;1,250\n"), Ok(Some(1.25)));
    assert_eq!(score("truth;pred\n1;1.250\n0;0.5\n"), Ok(Some(1.25)));
    assert_eq!(score("truth\tpred\n1\t1,250\n0\t0,5\n"), Ok(Some(1.25)));
    let error = score("truth,pred\n1,\"1,250\"\n").unwrap_err();
    assert!(
        error.contains("line 2, column \"pred\"") && error.contains("thousands"),
        "{error}"
    );
}

#[test]
fn one_column_of_decimal_commas_and_columns_between_spaces() {
    let scores = labels()
        .reference("g.txt", "1\n0\n")
        .file("p.csv", "pred\n0,9\n0,25\n");
    assert_eq!(scores.rows(), ["1|0,9", "0|0,25"]);
    let lines = labels()
        .reference("g.txt", "1\n0\n")
        .file("p.txt", "0,9\n0,25\n");
    assert_eq!(lines.pred("1").rows(), ["1|0,9", "0|0,25"]);
    let spaced = labels().file("p.txt", "1 0\n0 0\n").truth("1").pred("2");
    assert_eq!(spaced.rows(), ["1|0", "0|0"]);
}

#[test]
fn a_row_of_endless_cells_is_refused() {
    let content = format!(
        "truth,pred\n{}{}\n",
        "a,a\n".repeat(40_000),
        ",".repeat(16_000_001)
    );
    labels()
        .file("p.csv", content)
        .fails_with(&["line 40002", "16 million"]);
}

#[test]
fn a_first_row_without_end_is_refused() {
    for content in [
        ",".repeat(5 << 20),
        format!("\"truth,pred\n{}", "a,b\n".repeat(50_000)),
    ] {
        labels()
            .file("p.csv", content)
            .fails_with(&["first row", "4 MiB", "quote"]);
    }
}
