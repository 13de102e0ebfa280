use std::fmt;

/// One header of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// The name. It is UTF-8 by convention only, and need not be unique.
    pub name: &'a [u8],
    /// The value, which may be null.
    pub value: Option<&'a [u8]>,
}

/// The headers of a record, borrowed. Iterating gives them in order.
///
/// They are packed into one slice, so that passing them on is one copy however many there are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Headers<'a>(&'a [u8]);

const NULL_LENGTH: u32 = u32::MAX;

impl<'a> Headers<'a> {
    /// Takes back what [`Headers::packed`] gave. The packing is for use in memory, not for storage.
    #[inline]
    pub fn from_packed(packed: &'a [u8]) -> Self {
        Self(packed)
    }

    /// All headers as one slice, which is empty if there are none.
    #[inline]
    pub fn packed(self) -> &'a [u8] {
        self.0
    }

    /// The value of the last header of this name, unless it is null.
    pub fn get(self, name: &str) -> Option<&'a [u8]> {
        self.filter(|header| header.name == name.as_bytes()).last()?.value
    }

    #[inline]
    fn take_field(&mut self) -> Option<Option<&'a [u8]>> {
        let (length, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        match u32::from_le_bytes(*length) {
            NULL_LENGTH => Some(None),
            length => self.0.split_off(..length as usize).map(Some),
        }
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    #[inline]
    fn next(&mut self) -> Option<Header<'a>> {
        Some(Header { name: self.take_field()??, value: self.take_field()? })
    }
}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = String::from_utf8_lossy;
        f.debug_map().entries(self.map(|header| (text(header.name), header.value.map(text)))).finish()
    }
}

/// The headers of a record, owned.
///
/// ```
/// use tidemill_api::HeadersBuf;
///
/// let mut headers = HeadersBuf::default();
/// headers.add("trace", "4bf9");
/// assert_eq!(headers.view().get("trace"), Some(&b"4bf9"[..]));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct HeadersBuf(Vec<u8>);

impl HeadersBuf {
    /// Appends a header that has a value.
    pub fn add(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.push(Header { name: name.as_bytes(), value: Some(value.as_ref()) });
    }

    /// Appends a header.
    pub fn push(&mut self, header: Header<'_>) {
        for field in [Some(header.name), header.value] {
            self.0.extend(field.map_or(NULL_LENGTH, |bytes| bytes.len() as u32).to_le_bytes());
            self.0.extend_from_slice(field.unwrap_or_default());
        }
    }

    /// Removes all headers, keeping the allocation.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Borrows the headers.
    #[inline]
    pub fn view(&self) -> Headers<'_> {
        Headers(&self.0)
    }
}

impl<'a> Extend<Header<'a>> for HeadersBuf {
    fn extend<I: IntoIterator<Item = Header<'a>>>(&mut self, headers: I) {
        headers.into_iter().for_each(|header| self.push(header));
    }
}

impl From<Headers<'_>> for HeadersBuf {
    fn from(headers: Headers<'_>) -> Self {
        Self(headers.0.to_vec())
    }
}

impl fmt::Debug for HeadersBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_repeats_nulls_and_empty_values_survive() {
        let headers = [
            Header { name: b"a", value: Some(b"1") },
            Header { name: b"", value: None },
            Header { name: b"\xff", value: Some(b"") },
            Header { name: b"a", value: Some(b"2") },
        ];
        let mut packed = HeadersBuf::default();
        packed.extend(headers);
        assert_eq!(packed.view().collect::<Vec<_>>(), headers);
        assert_eq!(packed.view().get("a"), Some(&b"2"[..]));
        assert_eq!(packed.view().get("b"), None);
    }
}
