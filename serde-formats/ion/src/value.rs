use ion_rs::{Decoder, IonType, LazyValue, ValueRef};
use tidemill_api::Fault;

use crate::explain;

/// A value in the message, which is decoded only when it is asked for.
///
/// Asking for another type than it has is a bad record. Annotations are ignored.
#[derive(Clone, Copy)]
pub struct Value<'a, D: Decoder>(pub(crate) LazyValue<'a, D>);

impl<'a, D: Decoder> Value<'a, D> {
    /// The same value as ion-rs has it, for its annotations and the types that have no method here.
    pub fn lazy(self) -> LazyValue<'a, D> {
        self.0
    }

    /// Whether it is a null of any type.
    #[inline]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// A boolean.
    #[inline]
    pub fn bool(self) -> Result<bool, Fault> {
        match self.read()? {
            ValueRef::Bool(value) => Ok(value),
            _ => Err(self.is_not("a bool")),
        }
    }

    /// An integer that fits `T`.
    #[inline]
    pub fn integer<T: TryFrom<i128>>(self) -> Result<T, Fault> {
        let ValueRef::Int(number) = self.read()? else { return Err(self.is_not("an int")) };
        let too_large =
            || Fault::bad_record(format!("it does not fit the type {}", std::any::type_name::<T>()));
        number.as_i128().and_then(|number| number.try_into().ok()).ok_or_else(too_large)
    }

    /// A float.
    #[inline]
    pub fn float(self) -> Result<f64, Fault> {
        match self.read()? {
            ValueRef::Float(value) => Ok(value),
            _ => Err(self.is_not("a float")),
        }
    }

    /// The text of a string or a symbol.
    #[inline]
    pub fn text(self) -> Result<&'a str, Fault> {
        match self.read()? {
            ValueRef::String(string) => Ok(string.text()),
            ValueRef::Symbol(symbol) => symbol.expect_text().map_err(explain),
            _ => Err(self.is_not("a string")),
        }
    }

    /// The text of a symbol.
    #[inline]
    pub fn symbol(self) -> Result<&'a str, Fault> {
        if self.0.ion_type() == IonType::Symbol { self.text() } else { Err(self.is_not("a symbol")) }
    }

    /// Visits the items of a list.
    #[inline]
    pub fn items(self, mut visit: impl FnMut(Self) -> Result<(), Fault>) -> Result<(), Fault> {
        let ValueRef::List(list) = self.read()? else { return Err(self.is_not("a list")) };
        list.iter().try_for_each(|item| visit(Self(item.map_err(explain)?)))
    }

    /// Visits the fields of a struct, except those whose name has no known text.
    #[inline]
    pub fn fields(self, mut visit: impl FnMut(&str, Self) -> Result<(), Fault>) -> Result<(), Fault> {
        let ValueRef::Struct(fields) = self.read()? else { return Err(self.is_not("a struct")) };
        for field in fields {
            let field = field.map_err(explain)?;
            if let Some(name) = field.name().map_err(explain)?.text() {
                visit(name, Self(field.value())).map_err(|fault| fault.at(format!("{name:.60}")))?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn read(self) -> Result<ValueRef<'a, D>, Fault> {
        self.0.read().map_err(explain)
    }

    /// The `expect_` methods of ion-rs would print the whole value, however long it is.
    #[cold]
    pub(crate) fn is_not(self, expected: &str) -> Fault {
        let found = if self.is_null() { IonType::Null } else { self.0.ion_type() };
        Fault::bad_record(format!("it has the type {found}, but must be {expected}"))
    }
}
