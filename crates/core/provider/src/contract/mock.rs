//! Made-up results for the mocked providers of `test`.

use std::hash::{DefaultHasher, Hash, Hasher};

use orogen_value::schema::{Attribute, Block};
use orogen_value::{Path, PathStep, Str, Type, Value};

use super::{Breach, Member, map_members, map_objects};

/// Returns `config`, with each computed attribute that it leaves null taken from `defaults`, or
/// else made up: zero, false, an empty collection, or a string of letters and digits.
///
/// A made-up string depends only on the schema and the attribute, so planning again gives the same.
/// The defaults for nested blocks are one object, which applies to each of them. As in OpenTofu,
/// a nested attribute that is configured is left as it is.
pub fn mock_value(
    block: &Block,
    config: &Value,
    defaults: Option<&Value>,
) -> Result<Value, Breach> {
    let mut hasher = DefaultHasher::new();
    block.implied_type().hash(&mut hasher);
    let mut mock = Mock { seed: hasher, path: Path::new(), breach: None };
    let value = if config.is_null() {
        mock.object(block, &block.empty_value(), defaults)
    } else {
        mock.object(block, config, defaults)
    };
    mock.breach.map_or(Ok(value), Err)
}

struct Mock {
    seed: DefaultHasher,
    path: Path,
    breach: Option<Breach>,
}

impl Mock {
    fn refuse(&mut self, message: impl Into<String>) {
        self.breach
            .get_or_insert_with(|| Breach { path: self.path.clone(), message: message.into() });
    }

    fn within<T>(&mut self, name: &Str, step: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(PathStep::Attr(name.clone()));
        let result = step(self);
        self.path.pop();
        result
    }

    fn object(&mut self, block: &Block, config: &Value, defaults: Option<&Value>) -> Value {
        let defaults = defaults.filter(|defaults| !defaults.is_null());
        match defaults.map(Value::as_entries) {
            Some(None) => self.refuse("can only be overridden with an object"),
            Some(Some(entries)) => {
                let mut names = entries.keys().iter();
                if let Some(name) = names.find(|name| Member::named(block, name).is_none()) {
                    self.within(name, |mock| mock.refuse("is not in the schema"));
                }
            }
            None => {}
        }
        map_members(block, config, |name, member, config| {
            let default = defaults.and_then(|defaults| defaults.get(name));
            self.within(name, |mock| match member {
                Member::Attribute(attribute) => mock.attribute(attribute, config, default),
                Member::Blocks(nested) => {
                    if default.is_some() && config.is_known() && config.children().is_empty() {
                        mock.refuse("cannot be overridden, as the configuration has no such block");
                    }
                    map_objects(nested.nesting, config, |object| {
                        mock.object(&nested.block, object, default)
                    })
                }
            })
        })
    }

    fn attribute(
        &mut self,
        attribute: &Attribute,
        config: &Value,
        default: Option<&Value>,
    ) -> Value {
        match default {
            Some(_) if !attribute.computed => {
                self.refuse("cannot be overridden, as it is not computed");
            }
            Some(_) if !config.is_null() => {
                self.refuse("cannot be overridden, as the configuration sets it");
            }
            Some(default) => match default.convert(&attribute.constraint()) {
                Ok(value) => return value,
                Err(error) => self.refuse(format!("is overridden with the wrong type: {error}")),
            },
            None if attribute.write_only => return Value::null(attribute.ty.clone()),
            None if attribute.computed && config.is_null() => {
                return self.made_up(&attribute.ty);
            }
            None => {}
        }
        config.clone()
    }

    fn made_up(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Dynamic => Value::NULL,
            Type::Bool => Value::FALSE,
            Type::Number => Value::number(0usize),
            Type::String => Value::string(self.word()),
            Type::List(element) => Value::list((**element).clone(), []),
            Type::Set(element) => Value::set((**element).clone(), []),
            Type::Map(element) => Value::map::<Str>((**element).clone(), []),
            Type::Tuple(tuple) => Value::tuple(tuple.elements().iter().map(|ty| self.made_up(ty))),
            Type::Object(object) => Value::object(
                (object.iter())
                    .map(|(name, ty)| (name.clone(), self.within(name, |mock| mock.made_up(ty)))),
            ),
        }
    }

    fn word(&self) -> String {
        const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
        let mut hasher = self.seed.clone();
        self.path.hash(&mut hasher);
        let letter = |byte: u8| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
        hasher.finish().to_le_bytes().map(letter).iter().collect()
    }
}
