//! Parameters: their types, their environment variables, and the values that a start gives them.

use minijinja::Value;
use model::{Params, Problem};

use crate::{
    Workflow,
    language::{boolean, number},
    suggest,
};

/// Half of what Linux allows for one environment variable.
pub const MAX_PARAMETER_BYTES: usize = 64 * 1024;

/// The environment variable that gives a command the parameter `name`.
pub fn parameter_variable(name: &str) -> String {
    format!("PARAM_{}", name.to_ascii_uppercase().replace('-', "_"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ParameterType {
    Text,
    Number,
    Boolean,
}

impl ParameterType {
    /// A default that would not be printed as it was written, such as `007`, is text.
    pub fn of_unquoted(default: &str) -> Self {
        if boolean(default).is_some() {
            Self::Boolean
        } else if number(default).is_some_and(|value| value.to_string() == default) {
            Self::Number
        } else {
            Self::Text
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Number => "a number",
            Self::Boolean => "true or false",
        }
    }

    pub fn value(self, text: &str) -> Option<Value> {
        match self {
            Self::Text => Some(text.into()),
            Self::Number => number(text),
            Self::Boolean => boolean(text).map(Value::from),
        }
    }

    /// The text that commands will see, or why `text` cannot be a value.
    pub fn accept(self, text: String) -> Result<String, String> {
        if text.len() > MAX_PARAMETER_BYTES {
            let limit = MAX_PARAMETER_BYTES / 1024;
            return Err(format!(
                "The value is over {limit} KiB. Put it in a file, and pass the path."
            ));
        }
        if text.contains('\0') {
            return Err("The value holds a NUL character. Remove it.".to_owned());
        }
        match self {
            Self::Text => Ok(text),
            _ if self.value(&text).is_some() => Ok(text.trim().to_ascii_lowercase()),
            _ => Err(format!(
                "The value must be {}, like the parameter's default.",
                self.noun()
            )),
        }
    }
}

impl Workflow {
    /// What the parameters of an instance of another version come to under this one.
    pub fn carry_over(&self, params: &Params) -> Option<Params> {
        let mut known = params.clone();
        known.retain(|name, _| self.parameters.contains_key(name));
        self.bind(known).ok()
    }

    /// Checks the given values, and fills in the defaults.
    pub fn bind(&self, mut given: Params) -> Result<Params, Vec<Problem>> {
        let mut bound = Params::new();
        let mut problems = Vec::new();
        let mut refuse = |name: &str, message| {
            problems.push(Problem::in_field(format!("params.{name}"), message));
        };
        for (name, default) in &self.parameters {
            let value = match given.remove(name) {
                Some(text) => self.parameter_types[name].accept(text),
                None => default.clone().ok_or_else(|| {
                    format!("The parameter `{name}` has no default. Give it a value.")
                }),
            };
            match value {
                Ok(value) => drop(bound.insert(name.clone(), value)),
                Err(message) => refuse(name, message),
            }
        }
        for name in given.keys() {
            let advice = suggest::instead_of(name, self.parameters.keys().map(String::as_str));
            refuse(name, format!("`{name}` is not a parameter. {advice}"));
        }
        if problems.is_empty() {
            Ok(bound)
        } else {
            Err(problems)
        }
    }
}
