//! Walks quick-xml's events, one element at a time.

use std::borrow::Cow;
use std::error::Error;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesDecl, BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use tidemill_api::Fault;

use crate::{DECLARATION, Element, characters, check_depth};

/// An element that is being read. Whatever is left of it afterwards is skipped.
pub struct Input<'r, 'a> {
    events: &'r mut Reader<&'a [u8]>,
    start: BytesStart<'a>,
    depth: usize,
    /// Whether its end tag is still to come.
    open: bool,
}

impl<'a> Input<'_, 'a> {
    /// Visits each attribute with its name and its unescaped value.
    #[inline]
    pub fn attributes(&self, mut visit: impl FnMut(&str, &str) -> Result<(), Fault>) -> Result<(), Fault> {
        // The check for repeated names allocates. `Attribute::read` makes it for the names that matter.
        for attribute in self.start.attributes().with_checks(false) {
            let attribute = attribute.map_err(explain)?;
            let name = attribute.key.into_inner();
            if characters::is_plain(&attribute.value) {
                visit(name, &attribute.value)
            } else {
                unescape(&attribute).and_then(|value| visit(name, &value))
            }
            .map_err(|fault| fault.at(format!("{name:.60}")))?;
        }
        Ok(())
    }

    /// Visits each child element that is in no namespace.
    #[inline]
    pub fn children(
        &mut self,
        mut visit: impl FnMut(&mut Input<'_, 'a>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.content(|child| visit(child).map_err(|fault| fault.at(format!("{:.60}", child.name()))), |_| ())
    }

    /// The element's name.
    #[inline]
    pub fn name(&self) -> &str {
        self.start.name().into_inner()
    }

    /// The element's own text and CDATA, unescaped, without that of its children.
    pub fn text(&mut self) -> Result<Cow<'a, str>, Fault> {
        let mut text = Cow::Borrowed("");
        self.content(|_| Ok(()), |piece| text += piece)?;
        characters::check(&text)?;
        Ok(text)
    }

    /// Reads up to the end tag.
    fn content(
        &mut self,
        mut on_child: impl FnMut(&mut Input<'_, 'a>) -> Result<(), Fault>,
        mut on_text: impl FnMut(Cow<'a, str>),
    ) -> Result<(), Fault> {
        while self.open {
            let event = self.events.read_event().map_err(explain)?;
            let open = matches!(event, Event::Start(_));
            match event {
                Event::Start(start) | Event::Empty(start) => {
                    let mut child = Input { events: self.events, start, depth: self.depth + 1, open };
                    check_depth(child.depth)?;
                    if !child.is_in_a_namespace() {
                        on_child(&mut child)?;
                    }
                    child.skip_rest()?;
                }
                Event::End(_) => self.open = false,
                Event::Text(text) => on_text(text.xml10_content()),
                Event::CData(text) => on_text(text.xml10_content()),
                Event::GeneralRef(reference) => on_text(resolve(&reference)?),
                Event::Comment(_) | Event::PI(_) => {}
                Event::Eof => return Err(Fault::bad_record(format!("it ends inside <{:.60}>", self.name()))),
                Event::Decl(_) | Event::DocType(_) => return Err(misplaced(&event)),
            }
        }
        Ok(())
    }

    #[inline]
    fn skip_rest(&mut self) -> Result<(), Fault> {
        if self.open { self.content(|_| Ok(()), |_| ()) } else { Ok(()) }
    }

    /// No element in a namespace is entered, so there is never one to inherit.
    #[inline]
    fn is_in_a_namespace(&self) -> bool {
        let is_default = |attribute: Attribute<'_>| attribute.key.0 == "xmlns" && !attribute.value.is_empty();
        // The search for the word spares nearly every tag from being parsed twice.
        self.name().bytes().any(|byte| byte == b':')
            || self.start.attributes_raw().contains("xmlns")
                && self.start.attributes().with_checks(false).map_while(Result::ok).any(is_default)
    }
}

pub(crate) fn read_document<T: Element>(bytes: &[u8], root: &str) -> Result<T, Fault> {
    let document = str::from_utf8(bytes).map_err(explain)?;
    // The usual declaration needs no parsing.
    let mut events = Reader::from_str(document.strip_prefix(DECLARATION).unwrap_or(document));
    let mut item = None;
    loop {
        let at_start = events.buffer_position() == 0;
        let event = events.read_event().map_err(explain)?;
        let open = matches!(event, Event::Start(_));
        match event {
            Event::Start(start) | Event::Empty(start) if item.is_none() => {
                item = Some(read_root(Input { events: &mut events, start, depth: 1, open }, root)?);
            }
            Event::Decl(declaration) if at_start => check_encoding(&declaration, document)?,
            Event::Text(text) if text.trim_ascii().is_empty() => {}
            Event::Comment(_) | Event::PI(_) => {}
            Event::Eof => return item.ok_or_else(|| Fault::bad_record("it has no element")),
            _ => return Err(misplaced(&event)),
        }
    }
}

fn read_root<T: Element>(mut input: Input<'_, '_>, root: &str) -> Result<T, Fault> {
    if input.name() != root {
        return Err(Fault::bad_record(format!("the root is <{:.60}> instead of <{root}>", input.name())));
    }
    if input.is_in_a_namespace() {
        return Err(Fault::bad_record(format!("the root <{root}> is in a namespace")));
    }
    let item = T::read(&mut input)?;
    input.skip_rest()?;
    Ok(item)
}

/// Text in another encoding can happen to be valid UTF-8, and would be misread.
fn check_encoding(declaration: &BytesDecl<'_>, document: &str) -> Result<(), Fault> {
    match declaration.encoding().transpose().map_err(explain)? {
        Some(name) if !name.eq_ignore_ascii_case("UTF-8") && !document.is_ascii() => {
            Err(Fault::bad_record(format!("it is declared as {name:.60} instead of UTF-8")))
        }
        _ => Ok(()),
    }
}

fn unescape<'a>(attribute: &Attribute<'a>) -> Result<Cow<'a, str>, Fault> {
    let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(explain)?;
    characters::check(&value)?;
    Ok(value)
}

fn resolve(reference: &BytesRef<'_>) -> Result<Cow<'static, str>, Fault> {
    match reference.resolve_char_ref().map_err(explain)? {
        Some(character) => Ok(character.to_string().into()),
        None => resolve_xml_entity(reference)
            .map(Cow::from)
            .ok_or_else(|| Fault::bad_record(format!("the entity &{:.60}; is unknown", &**reference))),
    }
}

#[cold]
fn misplaced(event: &Event<'_>) -> Fault {
    Fault::bad_record(match event {
        Event::DocType(_) => "it has a document type declaration, which is not supported",
        Event::Decl(_) => "it has an XML declaration that is not at its start",
        Event::Start(_) | Event::Empty(_) => "it has more than one root element",
        _ => "it has text outside a root element",
    })
}

/// quick-xml keeps the detail in the innermost source, and quotes names however long they are.
#[cold]
fn explain(error: impl Error) -> Fault {
    let innermost = std::iter::successors(error.source(), |&cause| cause.source()).last();
    Fault::bad_record(format!("{:.200}", innermost.map_or_else(|| error.to_string(), ToString::to_string)))
}
