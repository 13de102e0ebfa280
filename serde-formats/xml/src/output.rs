//! Writes straight into the record's buffer: quick-xml's writer would allocate for every tag.

use tidemill_api::Fault;

use crate::{Element, Scalar, characters, check_depth};

/// An element that is being written: first its attributes, then its content.
#[derive(Debug)]
pub struct Output<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
    has_content: bool,
}

impl Output<'_> {
    /// Adds an attribute. `name` is written as it is.
    #[inline]
    pub fn attribute(&mut self, name: &str, value: &impl Scalar) -> Result<(), Fault> {
        if self.has_content {
            return Err(Fault::fatal(format!("the attribute {name} is written after its element's content")));
        }
        self.out.push(b' ');
        self.out.extend_from_slice(name.as_bytes());
        self.out.extend_from_slice(b"=\"");
        value.print(Text(self.out)).map_err(|fault| fault.at(name))?;
        self.out.push(b'"');
        Ok(())
    }

    /// Adds a child element. `name` is written as it is.
    #[inline]
    pub fn child(&mut self, name: &str, child: &impl Element) -> Result<(), Fault> {
        self.begin_content();
        write_element(name, child, self.depth + 1, self.out).map_err(|fault| fault.at(name))
    }

    /// Adds text.
    #[inline]
    pub fn text(&mut self, value: &impl Scalar) -> Result<(), Fault> {
        self.begin_content();
        value.print(Text(self.out))
    }

    #[inline]
    fn begin_content(&mut self) {
        if !self.has_content {
            self.has_content = true;
            self.out.push(b'>');
        }
    }
}

#[inline]
pub(crate) fn write_element(
    name: &str,
    element: &impl Element,
    depth: usize,
    out: &mut Vec<u8>,
) -> Result<(), Fault> {
    check_depth(depth)?;
    out.push(b'<');
    out.extend_from_slice(name.as_bytes());
    let mut output = Output { out, depth, has_content: false };
    element.write(&mut output)?;
    if output.has_content {
        out.extend_from_slice(b"</");
        out.extend_from_slice(name.as_bytes());
        out.push(b'>');
    } else {
        out.extend_from_slice(b"/>");
    }
    Ok(())
}

/// The place for the text of a [`Scalar`].
#[derive(Debug)]
pub struct Text<'a>(pub(crate) &'a mut Vec<u8>);

impl Text<'_> {
    /// Writes the text, escaped. A character that XML 1.0 cannot carry is an error.
    #[inline]
    pub fn write(self, text: &str) -> Result<(), Fault> {
        if characters::is_plain(text) {
            self.0.extend_from_slice(text.as_bytes());
        } else {
            characters::check(text)?;
            characters::escape(text, self.0);
        }
        Ok(())
    }
}
