//! Several files, by position and by key.

use measurand_input::Result;

use crate::support::{Run, labels, sentences};

const GOLD: &str = "id,label\na,cat\nb,dog\nc,cow\n";

fn long_files(reference_rows: usize) -> Run {
    let short: String = (0..reference_rows).map(|n| format!("{n}\n")).collect();
    let long: String = (0..60_000)
        .map(|n| format!("sentence number {n}\n"))
        .collect();
    sentences().reference("r.txt", short).file("h.txt", long)
}

#[test]
fn files_with_different_blocks_stay_aligned() {
    let expected: Vec<_> = (0..60_000)
        .map(|n| format!("{n}|sentence number {n}"))
        .collect();
    assert!(long_files(60_000).rows() == expected);
}

#[test]
fn batches_do_not_depend_on_threads_or_on_how_they_are_taken() {
    let run = long_files(60_000);
    let iterated: Vec<_> = run
        .stream()
        .unwrap()
        .0
        .map(|batch| batch.unwrap().len())
        .collect();
    assert!(iterated.len() > 5);
    for threads in [1, 3] {
        let mut folded = Vec::new();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            let mut batches = run.stream().unwrap().0;
            batches.peek(10_000).unwrap();
            batches.fold_parallel(
                |batch| Ok(batch.len()),
                |rows| -> Result<()> {
                    folded.push(rows);
                    Ok(())
                },
            )
        })
        .unwrap();
        assert_eq!(folded, iterated);
    }
}

#[test]
fn unequal_lengths_give_both_counts() {
    long_files(7).fails_with(&["r.txt has 7 lines", "h.txt has 60000 lines"]);
    long_files(0).fails_with(&["r.txt has 0 lines"]);
    sentences()
        .reference("r.txt", "a\n")
        .file("h.txt", "a\n\n")
        .fails_with(&["2 lines", "ends in 1 blank line"]);
}

#[test]
fn keys_join_rows_and_their_order_is_noticed() {
    let run = || {
        labels()
            .reference("g.csv", GOLD)
            .file("p.csv", "ID,label\nc,x\n a,y\nb,z\n")
    };
    run().fails_with(&["p.csv, line 2", "--id ID"]);
    assert_eq!(run().option("id", "id").rows(), ["cat|y", "dog|z", "cow|x"]);
}

#[test]
fn a_column_that_is_constant_is_not_a_key() {
    let run = |ids: [&str; 2]| {
        let table = |ids: [&str; 2]| format!("run_id,label\n{},a\n{},b\n", ids[0], ids[1]);
        labels()
            .reference("g.csv", table(["1", "2"]))
            .file("p.csv", table(ids))
    };
    assert_eq!(run(["7", "7"]).rows().len(), 2);
    run(["2", "1"]).fails_with(&["--id run_id"]);
}

#[test]
fn duplicate_and_unmatched_keys_are_named() {
    let joined = |content| {
        labels()
            .reference("g.csv", GOLD)
            .file("p.csv", content)
            .option("id", "id")
    };
    joined("id,label\na,1\nb,2\na,3\n").fails_with(&["line 4", "duplicate key \"a\"", "line 2"]);
    let partial = || joined("id,label\nc,1\nz,2\na,3\n");
    partial().fails_with(&["\"b\"", "\"z\"", "--unmatched"]);
    assert_eq!(
        partial().option("unmatched", "drop").rows(),
        ["cat|3", "cow|1"]
    );
    let emptied = partial().option("unmatched", "empty");
    assert_eq!(emptied.rows(), ["cat|3", "dog|∅", "cow|1"]);
    assert_eq!(emptied.stream().unwrap().0.notes().len(), 2);
}

#[test]
fn tables_must_agree_on_the_truth() {
    let two = |second| {
        labels()
            .file("a.csv", "truth,pred\n1,1\n0,1\n")
            .file("b.csv", second)
    };
    assert_eq!(
        two("truth,pred\nTRUE,0\n0.0,0\n").rows(),
        ["1|1|0", "0|1|0"]
    );
    assert_eq!(two("pred\n0\n0\n").rows(), ["1|1|0", "0|1|0"]);
    two("truth,pred\n1,0\n1,0\n").fails_with(&["b.csv, line 3", "a.csv, line 3", "agree"]);
}

#[test]
fn a_key_that_the_first_table_lacks_takes_its_truth_from_another() {
    let run = sentences()
        .file("a.csv", "id,ref,hyp\n1,x,p\n")
        .file("b.csv", "id,ref,hyp\n2,y,q\n1,x,r\n");
    assert_eq!(
        run.option("id", "id").option("unmatched", "empty").rows(),
        ["x|p|r", "y||q"]
    );
}

#[test]
fn transcripts_are_joined_by_their_ids() {
    let kaldi = || {
        sentences()
            .reference("r.txt", "s1-01 go home\ns1-02 stop\n")
            .file("h.txt", "s1-02\ns1-01 go  home\n")
    };
    kaldi().fails_with(&["--input-format kaldi"]);
    assert_eq!(
        kaldi().option("input_format", "kaldi").rows(),
        ["go home|go  home", "stop|"]
    );
    assert_eq!(
        kaldi().option("input_format", "lines").rows()[0],
        "s1-01 go home|s1-02"
    );
    let (reference, hypothesis) = ("(uh) go (s1-01)\nstop (s1-02)\n", "top (s1-02)\n(s1-01)\n");
    assert_eq!(
        sentences()
            .reference("r.trn", reference)
            .file("h.trn", hypothesis)
            .rows(),
        ["(uh) go|", "stop|top"]
    );
    sentences()
        .reference("r.txt", reference)
        .file("h.txt", hypothesis)
        .fails_with(&["--input-format trn"]);
    let answers = "1889\n1914\n42\n";
    assert_eq!(
        sentences()
            .reference("r.txt", answers)
            .file("h.txt", answers)
            .rows()
            .len(),
        3
    );
}
