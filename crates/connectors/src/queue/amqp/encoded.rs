//! A value of a body, left as it was sent until its depth is known.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Visitor};

/// By this name, serde_amqp hands over a value's bytes.
const UNDECODED: &str = "__LAZY_VALUE";

/// The library's own `LazyValue` cannot be read from a message that takes several frames.
pub struct Encoded(pub Vec<u8>);

impl<'de> Deserialize<'de> for Encoded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(UNDECODED, AnyBytes)
    }
}

struct AnyBytes;

impl Visitor<'_> for AnyBytes {
    type Value = Encoded;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an AMQP value")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Encoded, E> {
        self.visit_byte_buf(bytes.to_vec())
    }

    fn visit_byte_buf<E: Error>(self, bytes: Vec<u8>) -> Result<Encoded, E> {
        Ok(Encoded(bytes))
    }
}
