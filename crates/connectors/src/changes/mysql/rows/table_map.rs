//! The event that says how a table's rows were stored at the time of a change.

use crate::changes::mysql::cursor::Cursor;

const SIGNEDNESS: u8 = 1;
const USUAL_COLLATION: u8 = 2;
const EACH_COLLATION: u8 = 3;
const NAMES: u8 = 4;
const SET_MEMBERS: u8 = 5;
const ENUM_MEMBERS: u8 = 6;
const KEY: u8 = 8;
const KEY_WITH_PREFIXES: u8 = 9;
const USUAL_MEMBER_COLLATION: u8 = 10;
const EACH_MEMBER_COLLATION: u8 = 11;

/// A `usize` by itself is the length of each value, or else of the count that precedes it.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Integer(usize),
    Float(usize),
    Decimal { precision: u8, scale: u8 },
    Bits(usize),
    Year,
    Date,
    Time { places: u8 },
    DateTime { places: u8 },
    Timestamp { places: u8 },
    Enum(usize),
    Set(usize),
    Char { max_bytes: usize },
    Varying(usize),
    Blob(usize),
    Compressed(usize),
    Geometry(usize),
    Json(usize),
}

pub struct MappedColumn<'a> {
    /// `None` unless the metadata is full.
    pub name: Option<&'a [u8]>,
    pub storage: Storage,
    pub is_unsigned: bool,
    pub collation: Option<usize>,
    pub members: Vec<&'a [u8]>,
}

pub struct TableMap<'a> {
    pub columns: Vec<MappedColumn<'a>>,
    pub key: Vec<usize>,
}

/// The schema, the table, and the rest of the event for [`TableMap::parse`].
pub fn names_of(mut event: Cursor<'_>) -> Option<(&[u8], &[u8], &[u8])> {
    let mut name = || event.counted(1).filter(|_| event.byte() == Some(0));
    Some((name()?, name()?, event.0))
}

impl<'a> TableMap<'a> {
    /// `None` if a column is of an unknown type, which hides where the next begins.
    pub fn parse(columns: &'a [u8], is_mariadb: bool) -> Option<Self> {
        let mut event = Cursor(columns);
        let types = event.packed_bytes()?;
        let mut details = Cursor(event.packed_bytes()?);
        event.take(types.len().div_ceil(8))?;
        let column = |code: &u8| {
            Some(MappedColumn {
                name: None,
                storage: Storage::read(*code, &mut details)?,
                is_unsigned: false,
                collation: None,
                members: Vec::new(),
            })
        };
        let mut map = Self {
            columns: types.iter().map(column).collect::<Option<_>>()?,
            key: Vec::new(),
        };
        while let Some(kind) = event.byte() {
            map.add(kind, Cursor(event.packed_bytes()?), is_mariadb)?;
        }
        Some(map)
    }

    /// Each kind of metadata has entries for just some of the columns.
    fn add(&mut self, kind: u8, mut entries: Cursor<'a>, is_mariadb: bool) -> Option<()> {
        use Storage::*;
        let is_covered = |storage| match (kind, storage) {
            (SIGNEDNESS, Integer(_) | Float(_) | Decimal { .. } | Year) => true,
            (USUAL_COLLATION | EACH_COLLATION, Geometry(_)) => is_mariadb,
            (USUAL_COLLATION | EACH_COLLATION, _) => {
                matches!(storage, Char { .. } | Varying(_) | Blob(_) | Compressed(_))
            }
            (USUAL_MEMBER_COLLATION | EACH_MEMBER_COLLATION, Enum(_) | Set(_)) => true,
            (SET_MEMBERS, Set(_)) | (ENUM_MEMBERS, Enum(_)) | (NAMES, _) => true,
            _ => false,
        };
        let mut covered = Vec::from_iter(self.columns.iter_mut());
        covered.retain(|column| is_covered(column.storage));
        match kind {
            KEY => self.key = entries.each(Cursor::packed)?,
            KEY_WITH_PREFIXES => {
                self.key = entries.each(|it| it.packed().filter(|_| it.packed().is_some()))?;
            }
            USUAL_COLLATION | USUAL_MEMBER_COLLATION => {
                let usual = entries.packed();
                covered.iter_mut().for_each(|it| it.collation = usual);
                while let Some(index) = entries.packed() {
                    covered.get_mut(index)?.collation = entries.packed();
                }
            }
            _ => {
                for (index, column) in covered.into_iter().enumerate() {
                    match kind {
                        SIGNEDNESS => {
                            column.is_unsigned = entries.0.get(index / 8)? << (index % 8) >= 0x80;
                        }
                        NAMES => column.name = Some(entries.packed_bytes()?),
                        SET_MEMBERS | ENUM_MEMBERS => {
                            let members = (0..entries.packed()?).map(|_| entries.packed_bytes());
                            column.members = members.collect::<Option<_>>()?;
                        }
                        _ => column.collation = Some(entries.packed()?),
                    }
                }
            }
        }
        Some(())
    }
}

pub fn count_bytes(max_bytes: usize) -> usize {
    1 + usize::from(max_bytes > 255)
}

impl Storage {
    fn read(code: u8, details: &mut Cursor) -> Option<Self> {
        let mut detail = || details.byte();
        let storage = match code {
            1 => Self::Integer(1),
            2 => Self::Integer(2),
            9 => Self::Integer(3),
            3 => Self::Integer(4),
            8 => Self::Integer(8),
            4 | 5 => Self::Float(detail()?.into()),
            10 | 14 => Self::Date,
            13 => Self::Year,
            15 => Self::Varying(count_bytes(details.number(2)? as usize)),
            16 => Self::Bits(usize::from(detail()? > 0) + usize::from(detail()?)),
            17 => Self::Timestamp { places: detail()? },
            18 => Self::DateTime { places: detail()? },
            19 => Self::Time { places: detail()? },
            140 => Self::Compressed(detail()?.into()),
            141 => Self::Compressed(count_bytes(details.number(2)? as usize)),
            245 => Self::Json(detail()?.into()),
            246 => Self::Decimal {
                precision: detail()?,
                scale: detail()?,
            },
            252 => Self::Blob(detail()?.into()),
            254 => match (detail()?, usize::from(detail()?)) {
                (247, bytes) => Self::Enum(bytes),
                (248, bytes) => Self::Set(bytes),
                // Two bits of the type hold the top of the length, inverted.
                (real_type, low) => Self::Char {
                    max_bytes: usize::from(!real_type & 0x30) << 4 | low,
                },
            },
            255 => Self::Geometry(detail()?.into()),
            _ => return None,
        };
        storage.is_possible().then_some(storage)
    }

    /// The decoders rely on these sizes.
    fn is_possible(self) -> bool {
        use Storage::*;
        match self {
            Float(bytes) => matches!(bytes, 4 | 8),
            Bits(bytes) | Enum(bytes) | Set(bytes) => bytes <= 8,
            Time { places } | DateTime { places } | Timestamp { places } => places <= 6,
            Blob(count) | Compressed(count) | Geometry(count) | Json(count) => {
                matches!(count, 1..=4)
            }
            Integer(_) | Decimal { .. } | Year | Date | Char { .. } | Varying(_) => true,
        }
    }

    /// Whether a column that the catalogue calls `data_type` is stored so.
    pub fn is_of(self, data_type: &str) -> bool {
        let names = match self {
            Self::Integer(1) => "tinyint",
            Self::Integer(2) => "smallint",
            Self::Integer(3) => "mediumint",
            Self::Integer(4) => "int",
            Self::Integer(_) => "bigint",
            Self::Float(4) => "float",
            Self::Float(_) => "double",
            Self::Decimal { .. } => "decimal",
            Self::Bits(_) => "bit",
            Self::Year => "year",
            Self::Date => "date",
            Self::Time { .. } => "time",
            Self::DateTime { .. } => "datetime",
            Self::Timestamp { .. } => "timestamp",
            Self::Enum(_) => "enum",
            Self::Set(_) => "set",
            Self::Char { max_bytes: 4 } => "char binary inet4",
            Self::Char { max_bytes: 16 } => "char binary inet6 uuid",
            Self::Char { .. } => "char binary",
            Self::Varying(_) => "varchar varbinary",
            Self::Blob(_) => "tinytext text mediumtext longtext tinyblob blob mediumblob longblob",
            Self::Compressed(_) => "",
            Self::Geometry(_) => {
                "geometry point linestring polygon multipoint multilinestring multipolygon \
                 geometrycollection geomcollection"
            }
            Self::Json(_) => "json",
        };
        names.split(' ').any(|name| name == data_type)
    }

    /// The next value of a row image.
    #[inline(always)]
    pub fn take<'a>(self, image: &mut Cursor<'a>) -> Option<&'a [u8]> {
        let fraction = |places: u8| usize::from(places.div_ceil(2));
        image.take(match self {
            Self::Integer(bytes) | Self::Float(bytes) | Self::Bits(bytes) => bytes,
            Self::Enum(bytes) | Self::Set(bytes) => bytes,
            Self::Decimal { precision, scale } => super::decimal::length(precision, scale)?,
            Self::Year => 1,
            Self::Date => 3,
            Self::Time { places } => 3 + fraction(places),
            Self::Timestamp { places } => 4 + fraction(places),
            Self::DateTime { places } => 5 + fraction(places),
            Self::Char { max_bytes } => return image.counted(count_bytes(max_bytes)),
            Self::Varying(count)
            | Self::Blob(count)
            | Self::Compressed(count)
            | Self::Geometry(count)
            | Self::Json(count) => return image.counted(count),
        })
    }
}
