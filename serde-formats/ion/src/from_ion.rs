use ion_rs::{Blob, Decimal, Decoder, Element, Symbol, Timestamp, ValueRef};
use tidemill_api::Fault;

use crate::{Value, explain};

/// A type that is read from an Ion value: the counterpart of [`ion_rs::WriteAsIon`].
///
/// [`structure!`](crate::structure!) implements both for a struct. For another type:
///
/// ```
/// use tidemill_ion::ion_rs::{Decoder, IonResult, ValueWriter, WriteAsIon};
/// use tidemill_ion::{Fault, FromIon, Value};
///
/// struct Currency(String);
///
/// impl FromIon for Currency {
///     fn from_ion(value: Value<'_, impl Decoder>) -> Result<Self, Fault> {
///         Ok(Self(value.symbol()?.to_uppercase()))
///     }
/// }
///
/// impl WriteAsIon for Currency {
///     fn write_as_ion<V: ValueWriter>(&self, out: V) -> IonResult<()> {
///         out.write_symbol(self.0.as_str())
///     }
/// }
/// ```
pub trait FromIon: Sized {
    /// Reads the value.
    fn from_ion(value: Value<'_, impl Decoder>) -> Result<Self, Fault>;

    /// What a field of this type is when its struct lacks it. Unless overridden, that is an error.
    #[cold]
    fn missing(name: &str) -> Result<Self, Fault> {
        Err(Fault::bad_record(format!("the field {name} is missing")))
    }
}

macro_rules! from_ion {
    ($($($type:ty),+ => |$value:ident| $read:expr;)*) => {$($(
        impl FromIon for $type {
            #[inline]
            fn from_ion($value: Value<'_, impl Decoder>) -> Result<Self, Fault> {
                $read
            }
        }
    )+)*};
}

from_ion! {
    bool => |value| value.bool();
    i16, i32, i64, u16, u32, u64 => |value| value.integer();
    f64 => |value| value.float();
    String => |value| value.text().map(Self::from);
    Symbol => |value| value.symbol().map(Self::from);
    Element => |value| value.lazy().try_into().map_err(explain);
    Decimal => |value| match value.read()? {
        ValueRef::Decimal(decimal) => Ok(decimal),
        _ => Err(value.is_not("a decimal")),
    };
    Timestamp => |value| match value.read()? {
        ValueRef::Timestamp(time) => Ok(time),
        _ => Err(value.is_not("a timestamp")),
    };
    Blob => |value| match value.read()? {
        ValueRef::Blob(bytes) => Ok(bytes.data().into()),
        _ => Err(value.is_not("a blob")),
    };
}

/// A null or a missing field is `None`.
impl<T: FromIon> FromIon for Option<T> {
    fn from_ion(value: Value<'_, impl Decoder>) -> Result<Self, Fault> {
        if value.is_null() { Ok(None) } else { T::from_ion(value).map(Some) }
    }

    fn missing(_: &str) -> Result<Self, Fault> {
        Ok(None)
    }
}

impl<T: FromIon> FromIon for Vec<T> {
    fn from_ion(value: Value<'_, impl Decoder>) -> Result<Self, Fault> {
        let mut items = Vec::new();
        value.items(|item| T::from_ion(item).map(|item| items.push(item)))?;
        Ok(items)
    }
}
