//! The log has text in each column's own character set, where a query gives UTF-8.

use std::collections::HashMap;
use std::sync::Arc;

use super::cursor::{big_endian, little_endian};
use super::definition::Column;
use crate::fault::Result;
use crate::sql::mysql::session::MySqlSession;
use crate::sql::session::Session;
use crate::sql::source::only_text;

pub enum Charset {
    Utf8,
    /// What the server makes of each byte.
    OneByte(Vec<char>),
    Utf16 {
        unit: fn(&[u8]) -> u64,
    },
    Utf32,
}

/// Those of one server that can be decoded, by name.
pub struct Charsets {
    known: HashMap<String, Arc<Charset>>,
    by_collation: HashMap<usize, String>,
}

impl Charset {
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>, text: &[u8]) {
        let mut push = |char: Option<char>| {
            out.extend_from_slice(char.unwrap_or('?').encode_utf8(&mut [0; 4]).as_bytes());
        };
        match self {
            Self::Utf8 => out.extend_from_slice(text),
            Self::OneByte(chars) => text.iter().for_each(|it| push(Some(chars[*it as usize]))),
            Self::Utf16 { unit } => {
                let units = text.chunks(2).map(|it| unit(it) as u16);
                char::decode_utf16(units).for_each(|it| push(it.ok()));
            }
            Self::Utf32 => {
                (text.chunks(4)).for_each(|it| push(char::from_u32(big_endian(it) as u32)));
            }
        }
    }
}

impl Charsets {
    pub async fn read(session: &mut MySqlSession) -> Result<Self> {
        let sql = "SELECT character_set_name, maxlen FROM information_schema.character_sets";
        let every_byte = hex::encode(Vec::from_iter(0..=u8::MAX));
        let mut known = HashMap::new();
        for row in session.query(sql, Vec::new()).await? {
            let charset = match (row.text(0), row.count(1)) {
                ("utf8" | "utf8mb3" | "utf8mb4", _) => Charset::Utf8,
                ("ucs2" | "utf16", _) => Charset::Utf16 { unit: big_endian },
                ("utf16le", _) => Charset::Utf16 {
                    unit: little_endian,
                },
                ("utf32", _) => Charset::Utf32,
                ("ascii", _) => Charset::OneByte(('\0'..='\x7f').chain(['?'; 128]).collect()),
                (name, 1) if name != "binary" => {
                    let sql = format!("SELECT convert(_{name} x'{every_byte}' USING utf8mb4)");
                    let chars = Vec::from_iter(only_text(session, &sql).await?.chars());
                    if chars.len() != 256 {
                        continue;
                    }
                    Charset::OneByte(chars)
                }
                _ => continue,
            };
            known.insert(row.text(0).to_owned(), Arc::new(charset));
        }
        let sql = "SELECT id, character_set_name FROM information_schema.collations WHERE id > 0
            /*M!101000 UNION SELECT id, character_set_name
                       FROM information_schema.collation_character_set_applicability */";
        let rows = session.query(sql, Vec::new()).await?.into_iter();
        let by_collation = rows.map(|row| (row.count(0) as usize, row.text(1).to_owned()));
        Ok(Self {
            known,
            by_collation: by_collation.collect(),
        })
    }

    pub fn name_of(&self, collation: usize) -> Option<&str> {
        self.by_collation.get(&collation).map(String::as_str)
    }

    pub fn named(&self, name: &str) -> Option<Arc<Charset>> {
        self.known.get(name).cloned()
    }

    pub fn of(&self, column: &Column) -> Option<Arc<Charset>> {
        self.named(column.charset.as_ref()?)
    }
}
