//! One writer per thread and encoding, because making one costs more than writing a small message.

use std::cell::Cell;
use std::io::Write;
use std::thread::LocalKey;

use ion_rs::v1_0::{Binary, Text};
use ion_rs::{Encoding, IonResult, Reusable, TextFormat, WriteAsIon, WriteConfig, Writer};

type Idle<E> = Cell<Option<Writer<E, ()>>>;

thread_local! {
    static BINARY: Idle<Binary> = const { Cell::new(None) };
    static TEXT: Idle<Text> = const { Cell::new(None) };
}

pub(crate) fn write_binary(item: &impl WriteAsIon, out: impl Write) -> IonResult<()> {
    write(&BINARY, Binary, item, out)
}

pub(crate) fn write_text(item: &impl WriteAsIon, out: impl Write) -> IonResult<()> {
    write(&TEXT, Text.with_format(TextFormat::Compact), item, out)
}

fn write<E: Encoding<Writer<Vec<u8>>: Reusable>>(
    idle: &'static LocalKey<Idle<E>>,
    config: impl Into<WriteConfig<E>>,
    item: &impl WriteAsIon,
    out: impl Write,
) -> IonResult<()> {
    // The writer leaves its cell while it works, so that an item may encode another on the way.
    let mut writer = idle.take().map_or_else(|| Writer::idle(config), Ok)?.attach(out);
    writer.write(item)?.flush()?;
    idle.set(Some(writer.detach().0));
    Ok(())
}
