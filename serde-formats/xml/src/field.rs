//! How often an attribute or a child element occurs, which the type of its field decides.

use tidemill_api::Fault;

use crate::{Element, Input, Output, Scalar};

/// A field that is an attribute: a [`Scalar`], or an `Option` of one if it may be missing.
pub trait Attribute: Sized {
    /// Parses the attribute into `slot`. It is an error if that is already taken.
    fn read(slot: &mut Option<Self>, text: &str) -> Result<(), Fault>;

    /// The field of an element that has no such attribute.
    fn missing(name: &str) -> Result<Self, Fault>;

    /// Adds the attribute.
    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault>;
}

impl<T: Scalar> Attribute for T {
    #[inline]
    fn read(slot: &mut Option<T>, text: &str) -> Result<(), Fault> {
        match slot.replace(T::parse(text)?) {
            None => Ok(()),
            Some(_) => Err(Fault::bad_record("the attribute is given twice")),
        }
    }

    fn missing(name: &str) -> Result<T, Fault> {
        Err(Fault::bad_record(format!("the attribute {name} is missing")))
    }

    #[inline]
    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault> {
        out.attribute(name, self)
    }
}

impl<T: Scalar> Attribute for Option<T> {
    fn read(slot: &mut Option<Self>, text: &str) -> Result<(), Fault> {
        <T as Attribute>::read(slot.get_or_insert(None), text)
    }

    fn missing(_: &str) -> Result<Self, Fault> {
        Ok(None)
    }

    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault> {
        self.iter().try_for_each(|value| out.attribute(name, value))
    }
}

/// A field that is child elements of one name: an [`Element`], an `Option` of one, or a `Vec`.
///
/// Where there is room for only one, the last one counts.
pub trait Children: Sized {
    /// Adds one child to those that were read before it.
    fn read(so_far: &mut Option<Self>, child: &mut Input<'_, '_>) -> Result<(), Fault>;

    /// The field of an element that has no such child.
    fn missing(name: &str) -> Result<Self, Fault>;

    /// Adds the children.
    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault>;
}

impl<T: Element> Children for T {
    #[inline]
    fn read(so_far: &mut Option<T>, child: &mut Input<'_, '_>) -> Result<(), Fault> {
        *so_far = Some(Element::read(child)?);
        Ok(())
    }

    fn missing(name: &str) -> Result<T, Fault> {
        Err(Fault::bad_record(format!("the element <{name}> is missing")))
    }

    #[inline]
    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault> {
        out.child(name, self)
    }
}

impl<T: Element> Children for Option<T> {
    fn read(so_far: &mut Option<Self>, child: &mut Input<'_, '_>) -> Result<(), Fault> {
        <T as Children>::read(so_far.get_or_insert(None), child)
    }

    fn missing(_: &str) -> Result<Self, Fault> {
        Ok(None)
    }

    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault> {
        self.iter().try_for_each(|child| out.child(name, child))
    }
}

impl<T: Element> Children for Vec<T> {
    fn read(so_far: &mut Option<Self>, child: &mut Input<'_, '_>) -> Result<(), Fault> {
        so_far.get_or_insert_default().push(Element::read(child)?);
        Ok(())
    }

    fn missing(_: &str) -> Result<Self, Fault> {
        Ok(Vec::new())
    }

    fn write(&self, name: &str, out: &mut Output<'_>) -> Result<(), Fault> {
        self.iter().try_for_each(|child| out.child(name, child))
    }
}
