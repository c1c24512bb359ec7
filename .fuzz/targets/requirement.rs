//! One text as the value of `--require`, of `--counts` and of `--choose-threshold`.

#![no_main]

use libfuzzer_sys::fuzz_target;
use measurand::Result;
use measurand::classification::{Classification, Counts, Data, Goal, Options, System};
use measurand_fuzz::{check, quick_run, use_one_thread};

fuzz_target!(init: use_one_thread(), |text: &str| {
    let mut run = quick_run();
    if let Ok(Ok(tally)) = text.parse().map(counted) {
        check(&tally, &run, text.len());
    }
    if let Ok(goal) = text.parse::<Goal>() {
        // A state holds the goal as text.
        assert_eq!(goal.to_string().parse(), Ok(goal));
        check(&scored(Some(goal)).unwrap(), &run, text.len());
    }
    run.statistics.require = vec![text.to_owned()];
    if run.check().is_ok() {
        check(&scored(None).unwrap(), &run, text.len());
    }
});

fn counted(counts: Counts) -> Result<Classification> {
    let mut tally = Classification::new(Options::default())?;
    tally.update(&counts.data(), &quick_run())?;
    Ok(tally)
}

fn scored(choose_threshold: Option<Goal>) -> Result<Classification> {
    let mut tally = Classification::new(Options {
        choose_threshold,
        ..Options::default()
    })?;
    let systems = [
        System::scoring(&[0.1, 0.9, 0.4, 0.4, 0.0, 1.0, 0.7, 0.6, 0.2, 0.8]),
        System::scoring(&[0.9, 0.1, 0.5, 0.5, 0.3, 0.6, 0.2, 0.7, 0.9, 0.4]),
    ];
    let data = Data::new(&[0, 1, 0, 1, 0, 1, 0, 1, 0, 1], systems);
    tally.update(&data, &quick_run())?;
    Ok(tally)
}
