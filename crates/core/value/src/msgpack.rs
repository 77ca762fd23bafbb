//! The msgpack form in which values travel to and from plugins.
//!
//! It carries unknown values and their refinements, but no marks: encoding ignores them.

use rmp::Marker;
use rmp::encode::{self as put, ByteBuf};

use crate::limits::MAX_DEPTH;
use crate::wire::{self, ObjectBuilder};
use crate::{Bound, Number, PathError, PathStep, Refinements, Str, Type, Value, View, json};

const PLAIN_UNKNOWN: [u8; 3] = [0xd4, 0, 0];
const REFINED_UNKNOWN: i8 = 12;
/// Plugins refuse refinements of more than 1 KiB.
const MAX_PREFIX_BYTES: usize = 256;

const IS_NULL: u8 = 1;
const PREFIX: u8 = 2;
const MIN: u8 = 3;
const MAX: u8 = 4;
const MIN_LENGTH: u8 = 5;
const MAX_LENGTH: u8 = 6;

/// Encodes `value` for a reader that expects `ty`, converting it first if it must.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, PathError> {
    let mut writer = Writer::default();
    writer.value(&*wire::conformed(value, ty)?, ty);
    Ok(writer.0.into_vec())
}

/// Decodes a value of type `ty`.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, PathError> {
    Reader(bytes).value(ty, 0)
}

/// Writing to memory cannot fail, so results are dropped.
#[derive(Default)]
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) {
        let out = &mut self.0;
        if ty.is_dynamic() && !value.ty().is_dynamic() {
            let _ = put::write_array_len(out, 2);
            let _ = put::write_bin(out, json::encode_type(value.ty()).as_bytes());
            return self.value(value, value.ty());
        }
        match value.view() {
            View::Null => drop(put::write_nil(out)),
            View::Unknown => self.unknown(value.refinements()),
            View::Bool(value) => drop(put::write_bool(out, value)),
            View::Number(number) => self.number(number),
            View::String(string) => drop(put::write_str(out, string)),
            View::List(items) | View::Set(items) | View::Tuple(items) => {
                let _ = put::write_array_len(out, items.len() as u32);
                for (index, item) in items.iter().enumerate() {
                    self.value(item, wire::child_constraint(ty, index));
                }
            }
            View::Map(entries) | View::Object(entries) => {
                let _ = put::write_map_len(out, entries.len() as u32);
                for (index, (key, item)) in entries.iter().enumerate() {
                    let _ = put::write_str(&mut self.0, key);
                    self.value(item, wire::child_constraint(ty, index));
                }
            }
        }
    }

    fn number(&mut self, number: &Number) {
        let is_exactly =
            |float: f64| Number::from_f64(float).is_some_and(|n| n.compare(number).is_eq());
        let _ = match number.to_i64() {
            Some(whole) => put::write_sint(&mut self.0, whole).map(drop),
            None if !number.is_integer() && is_exactly(number.to_f64()) => {
                put::write_f64(&mut self.0, number.to_f64())
            }
            None => put::write_str(&mut self.0, &number.to_string()),
        };
    }

    fn unknown(&mut self, refinements: &Refinements) {
        let (mut fields, mut count) = (Writer::default(), 0);
        let mut field = |key: u8, write: &dyn Fn(&mut Writer)| {
            count += 1;
            fields.number(&u32::from(key).into());
            write(&mut fields);
        };
        if refinements.not_null {
            field(IS_NULL, &|out| out.value(&Value::FALSE, &Type::Bool));
        }
        let mut prefix = refinements.prefix.clone();
        if prefix.len() > MAX_PREFIX_BYTES {
            let start = &prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES - 1)];
            prefix = Value::unknown(Type::String).with_prefix(start).refinements().prefix.clone();
        }
        if !prefix.is_empty() {
            field(PREFIX, &|out| out.value(&prefix.clone().into(), &Type::String));
        }
        for (key, bound) in [(MIN, &refinements.min), (MAX, &refinements.max)] {
            if let Some(bound) = bound {
                let pair = Value::tuple([bound.value.clone().into(), bound.inclusive.into()]);
                field(key, &|out| out.value(&pair, pair.ty()));
            }
        }
        let min_length = Some(refinements.min_length).filter(|length| *length > 0);
        for (key, length) in [(MIN_LENGTH, min_length), (MAX_LENGTH, refinements.max_length)] {
            if let Some(length) = length {
                field(key, &|out| out.number(&length.into()));
            }
        }
        if count == 0 {
            return self.0.as_mut_vec().extend(PLAIN_UNKNOWN);
        }
        let fields = fields.0.into_vec();
        let _ = put::write_ext_meta(&mut self.0, fields.len() as u32 + 1, REFINED_UNKNOWN);
        let _ = put::write_map_len(&mut self.0, count);
        self.0.as_mut_vec().extend(fields);
    }
}

/// One msgpack item; the members of an array or map follow it.
enum Item<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

struct Reader<'a>(&'a [u8]);

fn malformed(what: &str) -> PathError {
    PathError::new(format!("the msgpack data {what}"))
}

fn text(bytes: &[u8]) -> Result<&str, PathError> {
    str::from_utf8(bytes).map_err(|_| malformed("holds a name or a number that is not UTF-8"))
}

/// Providers send binary data as strings: `local_file` has it in `content`, beside the exact `content_base64`.
/// An error would make such a data source unusable, and would lose an object that was just created. So each stray
/// byte becomes U+FFFD, which is the value that Terraform and OpenTofu store.
fn string_value(bytes: &[u8]) -> Value {
    if let Ok(text) = str::from_utf8(bytes) {
        return Value::string(text);
    }
    let mut text = Str::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Value::string(text)
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], PathError> {
        self.0.split_off(..count).ok_or_else(|| malformed("ends too early"))
    }

    fn unsigned(&mut self, bytes: usize) -> Result<u64, PathError> {
        Ok(self.take(bytes)?.iter().fold(0, |value, byte| (value << 8) | u64::from(*byte)))
    }

    fn length(&mut self, bytes: usize) -> Result<usize, PathError> {
        self.unsigned(bytes).map(|length| length as usize)
    }

    fn item(&mut self) -> Result<Item<'a>, PathError> {
        use Marker as M;
        let byte = self.take(1)?[0];
        // The markers of one family are consecutive, and each doubles the width of the one before.
        let width = |narrowest: Marker| 1usize << (byte - narrowest.to_u8());
        let float =
            |float| Number::from_f64(float).map(Item::Number).ok_or_else(|| malformed("holds NaN"));
        Ok(match M::from_u8(byte) {
            M::Null => Item::Nil,
            M::True => Item::Bool(true),
            M::False => Item::Bool(false),
            M::FixPos(value) => Item::Number(i64::from(value).into()),
            M::FixNeg(value) => Item::Number(i64::from(value).into()),
            M::U8 | M::U16 | M::U32 | M::U64 => Item::Number(self.unsigned(width(M::U8))?.into()),
            M::I8 | M::I16 | M::I32 | M::I64 => {
                let unused = 64 - 8 * width(M::I8);
                Item::Number((((self.unsigned(width(M::I8))? << unused) as i64) >> unused).into())
            }
            M::F32 => float(f32::from_bits(self.unsigned(4)? as u32).into())?,
            M::F64 => float(f64::from_bits(self.unsigned(8)?))?,
            M::FixStr(length) => Item::Bytes(self.take(length.into())?),
            M::Str8 | M::Str16 | M::Str32 => Item::Bytes(self.counted(width(M::Str8))?),
            M::Bin8 | M::Bin16 | M::Bin32 => Item::Bytes(self.counted(width(M::Bin8))?),
            M::FixArray(length) => Item::Array(length.into()),
            M::Array16 | M::Array32 => Item::Array(self.length(2 * width(M::Array16))?),
            M::FixMap(length) => Item::Map(length.into()),
            M::Map16 | M::Map32 => Item::Map(self.length(2 * width(M::Map16))?),
            M::FixExt1 | M::FixExt2 | M::FixExt4 | M::FixExt8 | M::FixExt16 => {
                self.extension(width(M::FixExt1))?
            }
            M::Ext8 | M::Ext16 | M::Ext32 => {
                let length = self.length(width(M::Ext8))?;
                self.extension(length)?
            }
            M::Reserved => return Err(malformed("holds a reserved marker")),
        })
    }

    fn counted(&mut self, length_bytes: usize) -> Result<&'a [u8], PathError> {
        let length = self.length(length_bytes)?;
        self.take(length)
    }

    fn extension(&mut self, length: usize) -> Result<Item<'a>, PathError> {
        Ok(Item::Extension(self.take(1)?[0] as i8, self.take(length)?))
    }

    fn bytes(&mut self) -> Result<&'a [u8], PathError> {
        match self.item()? {
            Item::Bytes(bytes) => Ok(bytes),
            _ => Err(malformed("has no string where one belongs")),
        }
    }

    fn skip(&mut self) -> Result<(), PathError> {
        let mut pending = 1usize;
        while pending > 0 {
            pending = (pending - 1).saturating_add(match self.item()? {
                Item::Array(length) => length,
                Item::Map(length) => length.saturating_mul(2),
                _ => 0,
            });
        }
        Ok(())
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value, PathError> {
        if depth > MAX_DEPTH {
            return Err(wire::too_deep());
        }
        match (self.item()?, ty) {
            (Item::Nil, _) => Ok(Value::null(ty.clone())),
            (Item::Extension(REFINED_UNKNOWN, body), _) if body.len() > 1 => {
                Reader(body).refined(ty, depth)
            }
            (Item::Extension(..), _) => Ok(Value::unknown(ty.clone())),
            (Item::Bool(value), Type::Bool) => Ok(value.into()),
            (Item::Number(number), Type::Number) => Ok(number.into()),
            (Item::Bytes(bytes), Type::Number) => crate::convert::parse_number(text(bytes)?),
            (Item::Bytes(bytes), Type::String) => Ok(string_value(bytes)),
            (Item::Array(2), Type::Dynamic) => {
                let actual = json::decode_type(self.bytes()?)?;
                self.value(&actual, depth + usize::from(actual.is_dynamic()))
            }
            (Item::Array(length), _) if ty.is_sequence() => {
                let items = (0..length).map(|index| {
                    let item = self.value(wire::child_constraint(ty, index), depth + 1);
                    item.map_err(|error| error.within(PathStep::Key(index.into())))
                });
                wire::sequence(ty, items.collect::<Result<_, _>>()?)
            }
            (Item::Map(length), Type::Map(element)) => {
                let entries = (0..length).map(|_| {
                    let key = Str::from(text(self.bytes()?)?);
                    match self.value(element, depth + 1) {
                        Ok(item) => Ok((key, item)),
                        Err(error) => Err(error.within(PathStep::Key(key.into()))),
                    }
                });
                wire::map(ty, entries.collect::<Result<_, _>>()?)
            }
            (Item::Map(length), Type::Object(object)) => {
                let mut builder = ObjectBuilder::new(object);
                for _ in 0..length {
                    let name = text(self.bytes()?)?;
                    let (index, ty) = builder.find(name)?;
                    let item = self.value(ty, depth + 1);
                    builder.set(index, item.map_err(|e| e.within(PathStep::Attr(name.into())))?);
                }
                Ok(builder.finish())
            }
            _ => Err(PathError::new(format!("expected {}", ty.with_article()))),
        }
    }

    fn refined(&mut self, ty: &Type, depth: usize) -> Result<Value, PathError> {
        let invalid = || malformed("holds an invalid refinement of an unknown value");
        let Item::Map(count) = self.item()? else {
            return Err(invalid());
        };
        let mut found = Refinements::default();
        for _ in 0..count {
            let key = self.whole().ok_or_else(invalid)?;
            match u8::try_from(key) {
                Ok(IS_NULL) => match self.item()? {
                    Item::Bool(true) => return Ok(Value::null(ty.clone())),
                    Item::Bool(false) => found.not_null = true,
                    _ => return Err(invalid()),
                },
                Ok(PREFIX) => {
                    found.prefix = str::from_utf8(self.bytes()?).map_err(|_| invalid())?.into()
                }
                Ok(MIN) => found.min = Some(self.bound(depth).ok_or_else(invalid)?),
                Ok(MAX) => found.max = Some(self.bound(depth).ok_or_else(invalid)?),
                Ok(MIN_LENGTH) => found.min_length = self.whole().ok_or_else(invalid)?,
                Ok(MAX_LENGTH) => found.max_length = Some(self.whole().ok_or_else(invalid)?),
                // A later protocol may know more; without it the value is only less certain.
                _ => self.skip()?,
            }
        }
        Ok(Value::unknown(ty.clone()).refine(|refinements| *refinements = found))
    }

    fn whole(&mut self) -> Option<usize> {
        match self.item().ok()? {
            Item::Number(number) => number.to_usize(),
            _ => None,
        }
    }

    fn bound(&mut self, depth: usize) -> Option<Bound> {
        let pair = self.value(&Type::tuple([Type::Number, Type::Bool]), depth).ok()?;
        let [value, inclusive] = pair.children() else {
            return None;
        };
        Some(Bound { value: value.as_number()?.clone(), inclusive: inclusive.as_bool()? })
    }
}
