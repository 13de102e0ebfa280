/// Implements [`FromIon`](crate::FromIon) and [`ion_rs::WriteAsIon`] for a struct, from its fields.
///
/// They are written in this order, and read in any. Unknown fields are skipped, and of two with
/// one name the last counts. Only an `Option` may be missing.
///
/// ```
/// struct Line {
///     unit_price: u64,
///     note: Option<String>,
/// }
///
/// tidemill_ion::structure!(Line { unit_price as "unitPrice", note });
/// ```
#[macro_export]
macro_rules! structure {
    (@name $field:ident) => { ::core::stringify!($field) };
    (@name $field:ident $name:literal) => { $name };
    (@named $type:ty [$($field:ident $name:expr),+]) => {
        impl $crate::FromIon for $type {
            #[inline]
            fn from_ion(
                value: $crate::Value<'_, impl $crate::ion_rs::Decoder>,
            ) -> ::core::result::Result<Self, $crate::Fault> {
                $(let mut $field = None;)+
                value.fields(|name, value| {
                    match name {
                        $(_ if name == $name => $field = Some($crate::FromIon::from_ion(value)?),)+
                        _ => {}
                    }
                    Ok(())
                })?;
                Ok(Self { $($field: $field.map_or_else(|| $crate::FromIon::missing($name), Ok)?),+ })
            }
        }

        impl $crate::ion_rs::WriteAsIon for $type {
            #[inline]
            fn write_as_ion<V: $crate::ion_rs::ValueWriter>(&self, out: V) -> $crate::ion_rs::IonResult<()> {
                use $crate::ion_rs::StructWriter;
                let mut fields = out.struct_writer()?;
                $(fields.write($name, &self.$field)?;)+
                fields.close()
            }
        }
    };
    ($type:ty { $($field:ident $(as $name:literal)?),+ $(,)? }) => {
        $crate::structure!(@named $type [$($field $crate::structure!(@name $field $($name)?)),+]);
    };
}
