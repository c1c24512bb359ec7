//! Typed access to the settings in `config.json`, with errors that name the setting.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::backend::Activation;

/// The greatest width, count of tokens or length that a config may declare.
const LARGEST_SIZE: usize = 1 << 24;

/// What is wrong with a config, to follow the model's name.
pub(super) type Checked<T> = Result<T, String>;

/// A JSON object of settings. As in transformers, `null` is `None`, and not the default.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings(Map<String, Value>);

impl Settings {
    pub fn parse(json: &[u8]) -> Checked<Self> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let object = serde_json::from_slice(json);
        object
            .map(Self)
            .map_err(|cause| format!("config.json is not a JSON object: {cause}"))
    }

    /// Gives each absent setting its value in the object `defaults`.
    pub fn default_to(&mut self, defaults: Value) {
        if let Value::Object(defaults) = defaults {
            for (name, value) in defaults {
                self.0.entry(name).or_insert(value);
            }
        }
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn optional<T: DeserializeOwned>(&self, name: &str) -> Checked<Option<T>> {
        let parsed = self.value(name).map(T::deserialize).transpose();
        parsed.map_err(|cause| format!("config.json has a bad {name}: {cause}"))
    }

    pub fn required<T: DeserializeOwned>(&self, name: &str) -> Checked<T> {
        self.optional(name)?.ok_or_else(|| lacks(name))
    }

    /// A switch that is off unless it is set.
    pub fn flag(&self, name: &str) -> Checked<bool> {
        Ok(self.optional(name)?.unwrap_or(false))
    }

    /// A nested object that is not empty.
    pub fn section(&self, name: &str) -> Checked<Option<Self>> {
        let object: Option<Map<_, _>> = self.optional(name)?;
        Ok(object.filter(|object| !object.is_empty()).map(Self))
    }

    /// A count from 1 to [`LARGEST_SIZE`].
    pub fn optional_size(&self, name: &str) -> Checked<Option<usize>> {
        match self.optional(name)? {
            Some(size) if !(1..=LARGEST_SIZE).contains(&size) => Err(format!(
                "config.json sets {name} to {size}, which is not between 1 and {LARGEST_SIZE}"
            )),
            size => Ok(size),
        }
    }

    pub fn size(&self, name: &str) -> Checked<usize> {
        self.optional_size(name)?.ok_or_else(|| lacks(name))
    }

    /// A count for which 0 or less means none.
    pub fn size_if_positive(&self, name: &str) -> Checked<Option<usize>> {
        match self.optional::<i64>(name)? {
            Some(1..) => self.optional_size(name),
            _ => Ok(None),
        }
    }

    /// A number above 0.
    pub fn optional_positive(&self, name: &str) -> Checked<Option<f64>> {
        match self.optional(name)? {
            Some(number) if number <= 0.0 => Err(format!(
                "config.json sets {name} to {number}, which is not above 0"
            )),
            number => Ok(number),
        }
    }

    pub fn positive(&self, name: &str) -> Checked<f64> {
        self.optional_positive(name)?.ok_or_else(|| lacks(name))
    }

    pub fn activation(&self, name: &str) -> Checked<Activation> {
        match self.required::<String>(name)?.as_str() {
            "gelu" | "gelu_python" => Ok(Activation::Gelu),
            "gelu_new" | "gelu_fast" | "gelu_accurate" | "gelu_pytorch_tanh"
            | "gelu_python_tanh" => Ok(Activation::GeluTanh),
            "relu" => Ok(Activation::Relu),
            "silu" | "swish" => Ok(Activation::Silu),
            "tanh" => Ok(Activation::Tanh),
            "linear" => Ok(Activation::Identity),
            _ => Err(self.unimplemented(name)),
        }
    }

    /// Fails if `name` is set to anything but `harmless`.
    pub fn only(&self, name: &str, harmless: impl Into<Value>) -> Checked<()> {
        match self.value(name) {
            Some(value) if *value != harmless.into() => Err(self.unimplemented(name)),
            _ => Ok(()),
        }
    }

    /// The refusal of a setting's value.
    pub fn unimplemented(&self, name: &str) -> String {
        let value = self.value(name).unwrap_or(&Value::Null);
        format!("config.json sets {name} to {value}, which is not implemented")
    }
}

fn lacks(name: &str) -> String {
    format!("config.json lacks {name}")
}
