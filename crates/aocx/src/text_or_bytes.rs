//! A `#[serde(with)]` form for bytes that are usually text: a string if they are UTF-8, else `{"latin1": "…"}`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Form<S> {
    Utf8(S),
    Latin1 { latin1: S },
}

pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Form::Utf8(text).serialize(serializer),
        Err(_) => {
            Form::Latin1 { latin1: bytes.iter().copied().map(char::from).collect::<String>() }.serialize(serializer)
        }
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    match Form::<String>::deserialize(deserializer)? {
        Form::Utf8(text) => Ok(text.into_bytes()),
        Form::Latin1 { latin1 } => {
            latin1.chars().map(u8::try_from).collect::<Result<_, _>>().map_err(serde::de::Error::custom)
        }
    }
}
