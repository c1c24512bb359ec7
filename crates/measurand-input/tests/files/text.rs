//! Text streams.

use std::io::ErrorKind;

use measurand_input::{Error, Result, TextStream};

use crate::support::sentences;

#[test]
fn pieces_never_split_a_character_or_a_crlf() {
    let run = sentences();
    for padding in 0..5 {
        let text = "x".repeat(padding) + &"日\r\n".repeat(60_000);
        let mut stream = TextStream::open(run.write("t.txt", &text), &Default::default()).unwrap();
        let pieces: Vec<_> = std::iter::from_fn(|| stream.next_piece().unwrap()).collect();
        assert!(pieces.len() > 2 && pieces.concat() == text.replace("\r\n", "\n"));
    }
}

#[test]
fn invalid_bytes_far_into_a_file_are_found_on_their_line() {
    let run = sentences();
    let path = run.write(
        "t.txt",
        [&b"line\n".repeat(100_000)[..], b"\xff\n"].concat(),
    );
    let stream = TextStream::open(path, &Default::default()).unwrap();
    let error = stream
        .for_each_line(|_, _| -> Result<()> { Ok(()) })
        .unwrap_err();
    assert!(error.to_string().contains("line 100001"), "{error}");
}

#[test]
fn a_missing_file_is_told_from_bad_content() {
    let error = TextStream::open("no such file.txt", &Default::default())
        .err()
        .unwrap();
    assert!(matches!(error, Error::Io { source, .. } if source.kind() == ErrorKind::NotFound));
}
