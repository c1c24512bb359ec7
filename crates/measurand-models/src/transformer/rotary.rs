//! Rotary position embeddings (Su et al., 2021), and the ways of stretching them to longer text.

use std::f64::consts::TAU;

use serde_json::json;

use super::description::Sizes;
use super::settings::{Checked, Settings};
use crate::backend::Rotations;

/// The widest head that may be rotated. Real ones have at most 256 values.
const WIDEST_HEAD: usize = 4096;

/// The angle by which each pair of a head's values turns from one position to the next.
#[derive(Clone, Debug)]
pub(super) struct Rotary {
    frequencies: Vec<f32>,
    /// A length, and the frequencies of sequences that are longer.
    long: Option<(usize, Vec<f32>)>,
    /// What the rotated values are multiplied by.
    gain: f32,
}

impl Rotary {
    /// The model's one rotary embedding, which turns whole heads.
    pub fn read(settings: &Settings, sizes: Sizes) -> Checked<Self> {
        let parameters = Self::parameters(settings)?;
        Self::of_whole_heads(parameters, settings, "rope_theta", sizes)
    }

    /// The section that describes the model's one rotary embedding, under its old name or its new.
    pub fn parameters(settings: &Settings) -> Checked<Settings> {
        let section = settings
            .section("rope_scaling")?
            .or(settings.section("rope_parameters")?);
        let section = section.unwrap_or_default();
        if section
            .value("full_attention")
            .or(section.value("sliding_attention"))
            .is_some()
        {
            return Err(settings.unimplemented("rope_parameters"));
        }
        Ok(section)
    }

    /// The rotary embedding of one type of layer. Older configs have its base in `old_theta`, and
    /// in `rope_scaling` what applies to it if `scaled`.
    pub fn of_layer_type(
        settings: &Settings,
        layer_type: &str,
        old_theta: &str,
        scaled: bool,
        sizes: Sizes,
    ) -> Checked<Self> {
        let mut parameters = settings
            .section("rope_scaling")?
            .filter(|_| scaled)
            .unwrap_or_default();
        if let Some(by_type) = settings.section("rope_parameters")? {
            let own = by_type.value(layer_type);
            if own.is_none()
                && by_type
                    .value("rope_theta")
                    .or(by_type.value("rope_type"))
                    .is_some()
            {
                return Err(settings.unimplemented("rope_parameters"));
            }
            parameters.default_to(own.cloned().unwrap_or_default());
        }
        Self::of_whole_heads(parameters, settings, old_theta, sizes)
    }

    fn of_whole_heads(
        mut parameters: Settings,
        settings: &Settings,
        old_theta: &str,
        sizes: Sizes,
    ) -> Checked<Self> {
        parameters.default_to(json!({
            "rope_theta": settings.value(old_theta),
            "partial_rotary_factor": settings.value("partial_rotary_factor"),
        }));
        if parameters
            .optional::<f64>("partial_rotary_factor")?
            .is_some_and(|share| share != 1.0)
        {
            return Err(parameters.unimplemented("partial_rotary_factor"));
        }
        Self::new(&parameters, settings, sizes.heads.width, sizes)
    }

    /// The embedding that `parameters` describe, for the first `rotated` values of each head.
    pub fn new(
        parameters: &Settings,
        settings: &Settings,
        rotated: usize,
        sizes: Sizes,
    ) -> Checked<Self> {
        if !rotated.is_multiple_of(2) || rotated > sizes.heads.width.min(WIDEST_HEAD) {
            return Err(format!(
                "config.json asks to rotate {rotated} values of a head of {}, which is not implemented",
                sizes.heads.width
            ));
        }
        let theta = parameters.positive("rope_theta")?;
        // In f32, as transformers does it: far along a sequence, the rounding shows in the angles.
        let frequency = |pair: usize| {
            (theta as f32)
                .powf((2 * pair) as f32 / rotated as f32)
                .recip()
        };
        let mut rotary = Self {
            frequencies: (0..rotated / 2).map(frequency).collect(),
            long: None,
            gain: 1.0,
        };

        const ORIGINAL: &str = "original_max_position_embeddings";
        let original = settings
            .optional_size(ORIGINAL)?
            .or(parameters.optional_size(ORIGINAL)?);
        let original = original.unwrap_or(sizes.positions) as f64;
        let factor = parameters.optional_positive("factor")?;
        let factor = factor.unwrap_or(sizes.positions as f64 / original);
        let key = if parameters.value("rope_type").is_some() {
            "rope_type"
        } else {
            "type"
        };
        match parameters.optional::<String>(key)?.as_deref() {
            // Dynamic scaling begins only beyond the model's context, where no window reaches.
            None | Some("default" | "dynamic") => {}
            Some("linear") => rotary.stretch(parameters.positive("factor")?, |_, _| 1.0),
            Some("llama3") => rotary.llama3(parameters, original)?,
            Some("yarn") => rotary.yarn(parameters, factor, original)?,
            Some("longrope") => rotary.long_rope(parameters, factor, original)?,
            Some(_) => return Err(parameters.unimplemented(key)),
        }
        Ok(rotary)
    }

    /// Slows each pair by `factor`, to the extent from 0 to 1 that `share` gives for its index
    /// and frequency (position interpolation; Chen et al., 2023).
    fn stretch(&mut self, factor: f64, share: impl Fn(f64, f64) -> f64) {
        for (pair, frequency) in self.frequencies.iter_mut().enumerate() {
            let plain = f64::from(*frequency);
            let share = share(pair as f64, plain).clamp(0.0, 1.0);
            *frequency = (share * plain / factor + (1.0 - share) * plain) as f32;
        }
    }

    /// Llama 3.1 slows the pairs that turn few times within the original context.
    fn llama3(&mut self, parameters: &Settings, original: f64) -> Checked<()> {
        let few = parameters.positive("low_freq_factor")?;
        let many = parameters.positive("high_freq_factor")?;
        let share = |_, frequency: f64| (many - original * frequency / TAU) / (many - few);
        self.stretch(parameters.positive("factor")?, share);
        Ok(())
    }

    /// YaRN (Peng et al., 2023).
    fn yarn(&mut self, parameters: &Settings, factor: f64, original: f64) -> Checked<()> {
        let nonzero =
            |name| Ok::<_, String>(parameters.optional::<f64>(name)?.filter(|&x| x != 0.0));
        let (pairs, theta) = (
            self.frequencies.len() as f64,
            parameters.positive("rope_theta")?,
        );
        let pair_that_turns = |turns: f64| pairs * (original / (turns * TAU)).ln() / theta.ln();
        let mut low = pair_that_turns(nonzero("beta_fast")?.unwrap_or(32.0));
        let mut high = pair_that_turns(nonzero("beta_slow")?.unwrap_or(1.0));
        if parameters.optional("truncate")?.unwrap_or(true) {
            (low, high) = (low.floor(), high.ceil());
        }
        let (low, high) = (low.max(0.0), high.min(2.0 * pairs - 1.0));
        let span = if high == low { 0.001 } else { high - low };
        self.stretch(factor, |pair, _| (pair - low) / span);

        let gain = |strength: f64| 1.0 + 0.1 * strength * factor.max(1.0).ln();
        let usual = match nonzero("mscale")?.zip(nonzero("mscale_all_dim")?) {
            Some((above, below)) => gain(above) / gain(below),
            None => gain(1.0),
        };
        self.gain = parameters.optional("attention_factor")?.unwrap_or(usual) as f32;
        Ok(())
    }

    /// LongRoPE (Ding et al., 2024).
    fn long_rope(&mut self, parameters: &Settings, factor: f64, original: f64) -> Checked<()> {
        let slowed = |name| {
            let factors: Vec<f32> = parameters.required(name)?;
            if factors.len() != self.frequencies.len() {
                return Err(format!(
                    "config.json needs {} numbers in {name}",
                    self.frequencies.len()
                ));
            }
            Ok(self
                .frequencies
                .iter()
                .zip(factors)
                .map(|(plain, factor)| plain / factor)
                .collect())
        };
        let (short, long) = (slowed("short_factor")?, slowed("long_factor")?);
        (self.frequencies, self.long) = (short, Some((original as usize, long)));
        let usual = (1.0 + factor.max(1.0).ln() / original.ln()).sqrt();
        self.gain = parameters.optional("attention_factor")?.unwrap_or(usual) as f32;
        Ok(())
    }

    /// The rotations of the first `length` positions.
    pub fn rotations(&self, length: usize) -> Rotations {
        let table = |frequencies: &[f32]| {
            let mut table = Vec::with_capacity(2 * length * frequencies.len());
            for position in 0..length {
                let angles = frequencies
                    .iter()
                    .map(|frequency| position as f32 * frequency);
                table.extend(angles.clone().map(|angle| self.gain * angle.cos()));
                table.extend(angles.map(|angle| self.gain * angle.sin()));
            }
            table
        };
        Rotations {
            pairs: self.frequencies.len(),
            table: table(&self.frequencies),
            long: self
                .long
                .as_ref()
                .map(|(limit, long)| (*limit, table(long))),
        }
    }
}
