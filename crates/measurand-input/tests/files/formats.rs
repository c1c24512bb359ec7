//! JSON, Parquet and Excel.

use std::io::{Cursor, Write};
use std::sync::Arc;

use arrow_array::types::{Float32Type, Int8Type};
use arrow_array::{
    ArrayRef, DictionaryArray, Int64Array, ListArray, RecordBatch, StringArray, StructArray,
};
use measurand_input::Column;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::support::{labels, sentences};

#[test]
fn every_shape_of_json_table() {
    let files = [
        (
            "p.jsonl",
            "{\"truth\":1,\"pred\":\"é\"}\n\n{\"pred\":\"b\",\"x\":NaN,\"truth\":2}",
        ),
        (
            "p.txt",
            "{\"truth\":1,\"pred\":\"\\u00e9\"}\r\n{\"truth\":2,\"pred\":\"b\"}\r\n",
        ),
        (
            "p.json",
            "{\"truth\":1,\"pred\":\"é\"}\n{\"truth\":2,\"pred\":\"b\"}\n",
        ),
        (
            "p.json",
            "[\n {\"truth\":1,\"pred\":\"é\"},\n {\"truth\":2,\"pred\":\"b\"}\n]",
        ),
        (
            "p.jsonl",
            "[\n{\"truth\":1,\"pred\":\"é\"},\n{\"truth\":2,\"pred\":\"b\"}]",
        ),
        ("p.json", r#"{"truth":[1,2],"pred":["é","b"]}"#),
        (
            "p.json",
            r#"{"model":"m","classes":[1,2,3],"truth":[1,2],"pred":["é","b"]}"#,
        ),
        (
            "p.json",
            r#"{"truth":{"0":1,"1":2},"pred":{"1":"b","0":"é"}}"#,
        ),
        (
            "p.json",
            r#"{"columns":["truth","pred"],"index":[0,1],"data":[[1,"é"],[2,"b"]]}"#,
        ),
        (
            "p.json",
            r#"{"run":3,"rows":[{"truth":1,"pred":"é"},{"truth":2,"pred":"b"}]}"#,
        ),
        (
            "p.json",
            r#"{"q1":{"truth":1,"pred":"é"},"q2":{"truth":2,"pred":"b"}}"#,
        ),
    ];
    for (name, content) in files {
        assert_eq!(
            labels().file(name, content).rows(),
            ["1|é", "2|b"],
            "{content}"
        );
    }
    assert_eq!(
        labels()
            .reference("g.json", "[1, 2]")
            .file("p.jsonl", "\"a\"\nnull\n")
            .rows(),
        ["1|a", "2|∅"]
    );
}

#[test]
fn nested_fields_by_dotted_path() {
    let content = "{\"doc\":{\"Gold\":\"a\"},\"choices\":[{\"text\":\"b\"}]}\n{\"doc\":{\"Gold\":\"c\"},\"choices\":[]}\n";
    let run = |truth| {
        labels()
            .file("p.jsonl", content)
            .truth(truth)
            .pred("choices.0.text")
    };
    assert_eq!(run("doc.gold").rows(), ["a|b", "c|∅"]);
    run("doc.silver").fails_with(&["doc.silver", "doc.Gold"]);
}

#[test]
fn a_named_field_may_first_appear_late() {
    let records = [
        vec![r#"{"truth":1}"#; 20_000],
        vec![r#"{"truth":2,"mine":{"a":3}}"#],
    ]
    .concat();
    for (name, content) in [
        ("p.jsonl", records.join("\n")),
        ("p.json", format!("[{}]", records.join(","))),
    ] {
        let rows = labels().file(name, content).pred("mine.a").rows();
        assert_eq!(rows[19_999..], ["1|∅", "2|3"]);
    }
}

#[test]
fn json_columns_of_unequal_length_are_refused() {
    labels()
        .file("p.json", r#"{"truth":[1,2],"pred":[1]}"#)
        .fails_with(&["\"truth\" has 2", "\"pred\" has 1"]);
}

#[test]
fn bad_json_names_its_line() {
    let good = "{\"truth\":1,\"pred\":1}\n".repeat(200);
    labels()
        .file("p.jsonl", good + "{\"truth\":1,\n")
        .fails_with(&["p.jsonl, line 201", "invalid JSON"]);
    labels()
        .file("p.jsonl", "[".repeat(100_000))
        .fails_with(&["line 1", "nested"]);
    sentences()
        .reference("r.txt", "a\n")
        .file("h.txt", "{\"a\":1}\n")
        .fails_with(&["--input-format lines"]);
}

#[test]
fn list_cells_hold_several_references() {
    let references = |name, content| {
        let (mut batches, slots) = sentences().file(name, content).stream().unwrap();
        let column = batches.next().unwrap().unwrap()[slots[0]].clone();
        (0..column.len())
            .map(|row| column.texts(row).unwrap().join("+"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        references("p.csv", "refs,hyp\n\"['a', 'b']\",x\n[noise],x\n"),
        ["a+b", "[noise]"]
    );
    let jsonl = "{\"refs\":[\"a\",null,\"b\"],\"hyp\":\"\"}\n{\"refs\":\"['c']\",\"hyp\":\"\"}\n";
    assert_eq!(references("p.jsonl", jsonl), ["a+b", "['c']"]);
}

pub fn parquet(columns: Vec<(&str, ArrayRef)>, group_rows: usize) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(group_rows))
        .build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_keeps_its_order_across_small_and_large_row_groups() {
    let numbers = |factor: i64| {
        Arc::new(Int64Array::from_iter_values(
            (0..300_000).map(|n| n * factor),
        )) as ArrayRef
    };
    let expected: Vec<_> = (0..300_000).map(|n| format!("{n}|{}", 2 * n)).collect();
    let file = parquet(vec![("pred", numbers(2)), ("truth", numbers(1))], 280_000);
    assert!(labels().file("p.bin", &file).rows() == expected);
    labels()
        .file("p.parquet", &file[..1000])
        .fails_with(&["p.parquet", "Parquet"]);
}

#[test]
fn parquet_dictionaries_lists_and_structs() {
    let classes = DictionaryArray::<Int8Type>::from_iter([Some("cat"), None]);
    let lists = ListArray::from_iter_primitive::<Float32Type, _, _>([
        Some(vec![Some(0.5), None, Some(2.0)]),
        Some(vec![]),
    ]);
    let words = Arc::new(StringArray::from(vec!["a\"", "b"])) as ArrayRef;
    let output = StructArray::try_from(vec![("word", words)]).unwrap();
    let file = parquet(
        vec![
            ("truth", Arc::new(classes)),
            ("lp", Arc::new(lists)),
            ("out", Arc::new(output)),
        ],
        10,
    );
    let run = labels().file("p.parquet", file).pred("lp").pred("out.word");
    assert_eq!(
        run.pred("lp.2").rows(),
        ["cat|[0.5,null,2.0]|a\"|2.0", "∅|[]|b|∅"]
    );
}

#[test]
fn a_sliced_arrow_list_keeps_its_own_items() {
    let lists = [vec![1.0], vec![2.0, 3.0], vec![4.0]].map(|list| Some(list.into_iter().map(Some)));
    let array: ArrayRef =
        Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(lists).slice(1, 2));
    let column = Column::from_arrow(&array).unwrap();
    assert_eq!(*column.list(0).unwrap().numbers().unwrap(), [2.0, 3.0]);
    assert_eq!(
        *column.slice(1..2).list(0).unwrap().numbers().unwrap(),
        [4.0]
    );
}

/// A workbook whose sheets hold the given comma-separated lines.
pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        let stored = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        zip.start_file(name, stored).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut list, mut links) = (String::new(), String::new());
    for (n, (name, lines)) in (1..).zip(sheets) {
        list += &format!(r#"<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{n}" Type="{kinds}/worksheet" Target="worksheets/{n}.xml"/>"#
        );
        let cell = |row, (column, text): (char, &str)| match text.parse::<f64>() {
            Ok(_) => format!(r#"<c r="{column}{row}"><v>{text}</v></c>"#),
            Err(_) => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let row = |(row, line): (u32, &str)| {
            let cells: String = ('A'..)
                .zip(line.split(','))
                .map(|at| cell(row, at))
                .collect();
            format!(r#"<row r="{row}">{cells}</row>"#)
        };
        let rows: String = (1..).zip(lines.lines()).map(row).collect();
        add(
            &format!("xl/worksheets/{n}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
    }
    let root =
        format!(r#"<Relationship Id="r" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>"#);
    add(
        "_rels/.rels",
        format!("<Relationships>{root}</Relationships>"),
    );
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{kinds}"><sheets>{list}</sheets></workbook>"#),
    );
    add(
        "xl/_rels/workbook.xml.rels",
        format!("<Relationships>{links}</Relationships>"),
    );
    zip.finish().unwrap().into_inner()
}

#[test]
fn the_sheet_with_the_columns_is_read() {
    let table = ",Results\n\n,Truth,Pred\n,1.0,a\n\n,0.5,\n";
    let one = workbook(&[("Notes", "made on Monday"), ("Test", table)]);
    assert_eq!(labels().file("p.xlsx", one).rows(), ["1|a", "0.5|"]);
    let two = || {
        labels().file(
            "p.xlsx",
            workbook(&[("Dev", "truth,pred\nx,y"), ("Test", table)]),
        )
    };
    two().fails_with(&["\"Dev\", \"Test\"", "--sheet"]);
    assert_eq!(two().option("sheet", "dev").rows(), ["x|y"]);
}

#[test]
fn a_header_that_recurs_in_another_order_is_refused() {
    let table = "truth,pred\na,b\npred,truth\nb,a\n";
    let words = ["3", "another order"];
    labels().file("p.csv", table).fails_with(&words);
    labels()
        .file("p.xlsx", workbook(&[("Test", table)]))
        .fails_with(&words);
}

#[test]
fn a_row_like_a_header_of_numbers_or_labels_is_data() {
    let table = "0,1\n1,1\n0,1\n1,0\n";
    let csv = labels().file("p.csv", table);
    for run in [csv, labels().file("p.xlsx", workbook(&[("Test", table)]))] {
        let run = run.option("header", "yes").truth("0").pred("1");
        assert_eq!(run.rows(), ["1|1", "0|1", "1|0"]);
    }
    let grades = labels().file("p.csv", "A,B\nA,A\nA,B\nB,B\n");
    let grades = grades.option("header", "yes").truth("A").pred("B");
    assert_eq!(grades.rows(), ["A|A", "A|B", "B|B"]);
}

#[test]
fn parquet_text_with_nulls_joins_shuffled_across_row_groups() {
    const ROWS: i64 = 20_000;
    // Each row group meets the classes in another order, and so has its own dictionary.
    let class = |id: i64| (id % 7 > 0).then(|| format!("class {}", id * id % 11));
    let shuffled = || (0..ROWS).map(|row| row * 7919 % ROWS);
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(shuffled()));
    let classes: ArrayRef = Arc::new(StringArray::from_iter(shuffled().map(class)));
    let truth: String = (0..ROWS).map(|id| format!("{id},t{id}\n")).collect();
    let run = labels()
        .reference("r.csv", format!("id,truth\n{truth}"))
        .file(
            "p.parquet",
            parquet(vec![("id", ids), ("pred", classes)], 3000),
        )
        .option("id", "id");
    let expected = (0..ROWS).map(|id| format!("t{id}|{}", class(id).unwrap_or("∅".into())));
    assert!(run.rows() == Vec::from_iter(expected));
}
