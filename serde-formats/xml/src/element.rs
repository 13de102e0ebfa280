use tidemill_api::Fault;

use crate::{Input, Output, Scalar};

/// A value that is the attributes and the content of an element. Its parent gives it its name.
///
/// [`element!`](crate::element!) implements it for a struct, and a [`Scalar`] is an element with text.
pub trait Element: Sized {
    /// Reads what it needs of the element.
    fn read(input: &mut Input<'_, '_>) -> Result<Self, Fault>;

    /// Writes the attributes, and then the content.
    fn write(&self, out: &mut Output<'_>) -> Result<(), Fault>;
}

impl<T: Scalar> Element for T {
    fn read(input: &mut Input<'_, '_>) -> Result<T, Fault> {
        T::parse(&input.text()?)
    }

    fn write(&self, out: &mut Output<'_>) -> Result<(), Fault> {
        out.text(self)
    }
}

/// Implements [`Element`] for a struct, from the fields that are [attributes](crate::Attribute) and
/// those that are [children](crate::Children). They are written in this order, and read in any.
///
/// ```
/// struct Line {
///     unit_price: u64,
///     note: Option<String>,
/// }
///
/// struct Order {
///     placed: jiff::Timestamp,
///     lines: Vec<Line>,
/// }
///
/// tidemill_xml::element!(Line { attributes: [unit_price as "unit-price", note], children: [] });
/// tidemill_xml::element!(Order { attributes: [placed], children: [lines as "line"] });
/// ```
#[macro_export]
macro_rules! element {
    (@name $field:ident) => { ::core::stringify!($field) };
    (@name $field:ident $name:literal) => { $name };
    (@named $type:ty [$($attribute:ident $attribute_name:expr),*] [$($child:ident $child_name:expr),*]) => {
        impl $crate::Element for $type {
            #[inline]
            fn read(input: &mut $crate::Input<'_, '_>) -> ::core::result::Result<Self, $crate::Fault> {
                $(let mut $attribute = None;)*
                $(let mut $child = None;)*
                input.attributes(|name, _text| match name {
                    $(_ if name == $attribute_name => $crate::Attribute::read(&mut $attribute, _text),)*
                    _ => Ok(()),
                })?;
                input.children(|child| match child.name() {
                    $(name if name == $child_name => $crate::Children::read(&mut $child, child),)*
                    _ => Ok(()),
                })?;
                Ok(Self {
                    $($attribute: $attribute.map_or_else(|| $crate::Attribute::missing($attribute_name), Ok)?,)*
                    $($child: $child.map_or_else(|| $crate::Children::missing($child_name), Ok)?,)*
                })
            }

            #[inline]
            fn write(&self, _out: &mut $crate::Output<'_>) -> ::core::result::Result<(), $crate::Fault> {
                $($crate::Attribute::write(&self.$attribute, $attribute_name, _out)?;)*
                $($crate::Children::write(&self.$child, $child_name, _out)?;)*
                Ok(())
            }
        }
    };
    ($type:ty {
        attributes: [$($attribute:ident $(as $attribute_name:literal)?),* $(,)?],
        children: [$($child:ident $(as $child_name:literal)?),* $(,)?] $(,)?
    }) => {
        $crate::element!(@named $type
            [$($attribute $crate::element!(@name $attribute $($attribute_name)?)),*]
            [$($child $crate::element!(@name $child $($child_name)?)),*]
        );
    };
}
