//! An ARPA file, read whole and a line at a time, and then asked about its own words.

#![no_main]

use libfuzzer_sys::fuzz_target;
use measurand::progress::Progress;
use measurand_fuzz::use_one_thread;
use measurand_models::ngram::read_arpa;

fuzz_target!(init: use_one_thread(), |file: &[u8]| {
    let progress = Progress::default();
    let whole = read_arpa([file].into_iter(), &progress);
    let by_line = read_arpa(file.split_inclusive(|&byte| byte == b'\n'), &progress);
    assert_eq!(
        whole.as_ref().ok().map(|model| model.fingerprint()),
        by_line.ok().map(|model| model.fingerprint())
    );
    let Ok(model) = whole else { return };
    for line in String::from_utf8_lossy(file).lines() {
        let _ = model.score(line, |word| {
            assert!(!word.log_probability.is_nan() && line.get(word.span).is_some());
        });
    }
});
