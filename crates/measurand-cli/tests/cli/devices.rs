//! `--device` where no GPU is to be had.

use crate::support::Scratch;

const COMMANDS: [&str; 2] = [
    "perplexity text.txt --model $ROOT/tests/models/gpt2",
    "bertscore -r text.txt text.txt --model $ROOT/tests/models/roberta --layer 1",
];

fn scratch() -> Scratch {
    Scratch::with(&[("text.txt", "the cat sat\n")])
}

#[test]
fn without_a_gpu_auto_is_the_cpu_and_the_signature_says_so() {
    for command in COMMANDS {
        let scratch = scratch();
        let mut auto = scratch.command(&format!("{command} --format json"));
        let auto = auto
            .env("CUDA_VISIBLE_DEVICES", "")
            .output()
            .unwrap()
            .stdout;
        let cpu = scratch.output(&format!("{command} --format json --device cpu"));
        assert_eq!(String::from_utf8(auto).unwrap(), cpu);
        assert!(cpu.contains("|arithmetic:exact|device:cpu"), "{cpu}");
    }
}

#[test]
fn an_absent_gpu_is_refused_with_what_to_do() {
    let advice = if cfg!(feature = "cuda") {
        "GPU 999"
    } else {
        "--features cuda"
    };
    for command in COMMANDS {
        scratch().refuses(
            &format!("{command} --device cuda:999"),
            &[advice, "--device cpu"],
        );
    }
}

#[test]
fn other_names_are_refused() {
    for name in ["gpu", "cuda:", "cuda:-1", "cuda:4294967296", "simulated"] {
        scratch().refuses(
            &format!("{} --device {name}", COMMANDS[0]),
            &[name, "cuda:N"],
        );
    }
}
