//! Each kernel against a naive one in f64, on every instruction set that this CPU has.
//!
//! The sizes cross the edges that the tiny models are too small for: several passes of depth,
//! several quantized blocks, several blocks of values and of the vocabulary.

use super::*;
use crate::backend::{Activation, Mask, NormKind};

/// Numbers in -1..1 from a linear congruential generator.
fn noise(count: usize, seed: u64) -> Vec<f32> {
    let next = |state: &u64| {
        Some(
            state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1),
        )
    };
    let states = std::iter::successors(Some(seed), next).skip(3).take(count);
    states
        .map(|state| (state >> 40) as f32 / (1 << 23) as f32 - 1.0)
        .collect()
}

fn devices(arithmetic: Arithmetic) -> impl Iterator<Item = Cpu> {
    Simd::all()
        .into_iter()
        .map(move |simd| Cpu::with(simd, arithmetic))
}

fn tensor(cpu: &Cpu, values: &[f32], width: usize) -> Tensor {
    let mut tensor = Tensor::scratch(&cpu.pool, values.len() / width, width).unwrap();
    // Whatever lies between the rows must never reach a result.
    tensor.as_output().0.fill(f32::NAN);
    tensor.each_row(|index, row| row.copy_from_slice(&values[index * width..][..width]));
    tensor
}

fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(&x, &y)| f64::from(x) * f64::from(y))
        .sum()
}

fn softmax(scores: Vec<f64>) -> Vec<f64> {
    let total: f64 = scores.iter().map(|score| score.exp()).sum();
    scores.iter().map(|score| score.exp() / total).collect()
}

#[track_caller]
fn assert_close(actual: &Tensor, tolerance: f64, expected: impl Fn(usize) -> Vec<f64>) {
    for row in 0..actual.rows() {
        let expected = expected(row);
        assert_eq!(actual.width(), expected.len());
        for (column, (&actual, expected)) in actual.row(row).iter().zip(expected).enumerate() {
            let error = (f64::from(actual) - expected).abs();
            assert!(
                error <= tolerance,
                "row {row}, column {column}: {actual} for {expected}"
            );
        }
    }
}

#[test]
fn a_gated_linear_layer_adds_its_definition() {
    let (rows, outputs) = (13, 75);
    for (arithmetic, tolerance) in [(Arithmetic::Exact, 1e-5), (Arithmetic::Fast, 1e-3)] {
        for inputs in [1, 33, 256, 577, 2300] {
            let small =
                |values: Vec<f32>| values.iter().map(|x| x / (inputs as f32).sqrt()).collect();
            let input: Vec<f32> = small(noise(rows * inputs, 1));
            let (weights, biases) = (noise(2 * outputs * inputs, 2), noise(2 * outputs, 3));
            let residual = noise(rows * outputs, 4);
            let both = Affine {
                weight: Matrix::from_values(weights.clone(), inputs),
                bias: Matrix::from_values(biases.clone(), 1),
            };
            let affine = |row: usize, output: usize| {
                dot(
                    &input[row * inputs..][..inputs],
                    &weights[output * inputs..],
                ) + f64::from(biases[output])
            };
            let expected = |row: usize, output: usize| {
                let gate = affine(row, output) / (1.0 + (-affine(row, output)).exp());
                gate * affine(row, outputs + output) + f64::from(residual[row * outputs + output])
            };
            for cpu in devices(arithmetic) {
                let layer = cpu.load_linear(LinearWeights {
                    affine: both.select(0..outputs),
                    activation: Activation::Silu,
                    multiplier: Some(both.select(outputs..2 * outputs)),
                });
                let mut sum = tensor(&cpu, &residual, outputs);
                cpu.add_linear(&tensor(&cpu, &input, inputs), &layer.unwrap(), &mut sum)
                    .unwrap();
                assert_close(&sum, tolerance, |row| {
                    (0..outputs).map(|output| expected(row, output)).collect()
                });
            }
        }
    }
}

#[test]
fn no_block_overflows_an_integer_sum() {
    const WIDTH: usize = 1100;
    let one_hot = |value| {
        (0..WIDTH)
            .map(|index| if index == 3 { value } else { 0.0 })
            .collect()
    };
    let two_hot = (0..WIDTH)
        .map(|index| if index < 2 { -1.0 } else { 0.0 })
        .collect();
    let rows = [
        vec![0.0; WIDTH],
        vec![1.0; WIDTH],
        vec![-1.0; WIDTH],
        vec![1e-30; WIDTH],
        one_hot(1.0),
        one_hot(-1.0),
        two_hot,
        noise(WIDTH, 1),
    ];
    for cpu in devices(Arithmetic::Fast) {
        // Every row meets itself, which is where Cauchy and Schwarz's bound is reached.
        let weights = Affine::from(Matrix::from_values(rows.concat(), WIDTH));
        let layer = cpu.load_linear(weights.into()).unwrap();
        let products = cpu
            .linear(&tensor(&cpu, &rows.concat(), WIDTH), &layer)
            .unwrap();
        assert_close(&products, 0.5, |row| {
            rows.iter().map(|other| dot(&rows[row], other)).collect()
        });
        assert!((products.row(4)[5] + 1.0).abs() < 1e-6);

        let embeddings = cpu.embed(&layer, &[7], 2.0).unwrap();
        assert_close(&embeddings, 1e-3, |_| {
            rows[7].iter().map(|&x| 2.0 * f64::from(x)).collect()
        });
    }
}

#[test]
fn layer_norm_follows_its_definition() {
    const WIDTH: usize = 203;
    let input: Vec<_> = noise(WIDTH, 1).iter().map(|x| x + 5.0).collect();
    let norm = NormWeights {
        kind: NormKind::Layer,
        epsilon: 0.01,
        gain: vec![2.0; WIDTH],
        bias: vec![0.5; WIDTH],
    };
    let mean = dot(&input, &[1.0; WIDTH]) / WIDTH as f64;
    let deviation = (dot(&input, &input) / WIDTH as f64 - mean * mean + 0.01).sqrt();
    let expected = |_| {
        input
            .iter()
            .map(|&x| (f64::from(x) - mean) / deviation * 2.0 + 0.5)
            .collect()
    };
    for cpu in devices(Arithmetic::Exact) {
        assert_close(
            &cpu.normalize(&tensor(&cpu, &input, WIDTH), &norm).unwrap(),
            1e-5,
            expected,
        );
    }
}

#[test]
fn attention_follows_its_definition_under_each_mask() {
    let heads = Heads {
        queries: 2,
        keys: 1,
        width: 70,
    };
    let (lengths, width) = ([5, 300], 4 * heads.width);
    let input = noise(305 * width, 1);
    let part =
        |row: usize, index: usize| &input[row * width + index * heads.width..][..heads.width];
    for (behind, ahead) in [
        (None, None),
        (None, Some(0)),
        (Some(100), Some(0)),
        (Some(9), Some(9)),
    ] {
        let found = |row: usize, head: usize| {
            let sees = |key: &usize| {
                (*key < 5) == (row < 5)
                    && key + behind.unwrap_or(305) >= row
                    && *key <= row + ahead.unwrap_or(305)
            };
            let keys: Vec<_> = (0..305).filter(sees).collect();
            let weights = softmax(
                keys.iter()
                    .map(|&key| 0.5 * dot(part(row, head), part(key, 2)))
                    .collect(),
            );
            (0..heads.width).map(move |column| {
                let terms = keys.iter().zip(&weights);
                terms
                    .map(|(&key, weight)| weight * f64::from(part(key, 3)[column]))
                    .sum()
            })
        };
        let attention = Attention {
            heads,
            mask: Mask { behind, ahead },
            scale: 0.5,
            cap: None,
            norms: None,
            rotations: None,
            relative_keys: None,
            relative_queries: None,
            relative_indices: &[],
        };
        for cpu in devices(Arithmetic::Exact) {
            let mut chunks = [tensor(&cpu, &input, width)];
            cpu.attend(&mut chunks, &lengths, &attention).unwrap();
            assert_close(&chunks[0], 1e-5, |row| {
                found(row, 0).chain(found(row, 1)).collect()
            });
        }
    }
}

#[test]
fn the_output_layer_gives_log_probabilities_and_divergences() {
    const WIDTH: usize = 9;
    // More than one round of blocks.
    const VOCABULARY: usize = 133_000;
    let (states, targets) = (noise(2 * WIDTH, 1), [0, VOCABULARY as u32 - 1]);
    let weights = [2, 3].map(|seed| noise(VOCABULARY * WIDTH, seed));
    for cpu in devices(Arithmetic::Exact) {
        let input = tensor(&cpu, &states, WIDTH);
        let layers = weights
            .clone()
            .map(|weights| cpu.load_table(Matrix::from_values(weights, WIDTH)).unwrap());
        let heads = layers.each_ref().map(|layer| Head {
            states: &input,
            layer,
            cap: None,
        });
        let predictions = cpu.predict(&heads, &targets).unwrap();
        for (position, state) in states.chunks(WIDTH).enumerate() {
            let [p, q] = weights
                .each_ref()
                .map(|weights| softmax(weights.chunks(WIDTH).map(|row| dot(row, state)).collect()));
            let divergence: f64 = p.iter().zip(&q).map(|(p, q)| p * (p / q).ln()).sum();
            let actual = predictions[1][position];
            assert!((actual.log_prob - q[targets[position] as usize].ln()).abs() < 2e-6);
            assert!((actual.divergence - divergence).abs() < 2e-6);
        }
    }
}
