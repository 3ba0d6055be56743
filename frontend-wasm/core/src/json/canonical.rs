//! Writes canonical JSON: no whitespace, sorted keys and minimal escapes.
//!
//! Digests depend on this text, so it must never change. serde_json writes it, and each object's
//! members are sorted when the object closes, without building a tree.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::Float;

/// Returns the canonical JSON of `value`.
///
/// # Panics
/// If the type has no JSON form, such as a map whose keys are not text.
pub fn to_canonical(value: &(impl Serialize + ?Sized)) -> String {
    write_canonical(value, None)
}

/// Like [`to_canonical`], but omits each member named `key`, at any depth.
pub fn to_canonical_without(key: &str, value: &(impl Serialize + ?Sized)) -> String {
    write_canonical(value, Some(key))
}

#[expect(clippy::expect_used, reason = "a fault of the type, not of any input")]
fn write_canonical(value: &(impl Serialize + ?Sized), omitted: Option<&str>) -> String {
    let text = RefCell::new(Vec::with_capacity(256));
    let sorter = Sorter {
        text: &text,
        omitted,
        members: Vec::new(),
        objects: Vec::new(),
    };
    let written = value.serialize(&mut Serializer::with_formatter(Appender(&text), sorter));
    written.expect("the type has a JSON form");
    String::from_utf8(text.into_inner()).expect("serde_json writes UTF-8")
}

struct Appender<'a>(&'a RefCell<Vec<u8>>);

impl Write for Appender<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Sorter<'a> {
    text: &'a RefCell<Vec<u8>>,
    omitted: Option<&'a str>,
    /// The members of all open objects.
    members: Vec<Member>,
    /// Where each open object's members start in that list.
    objects: Vec<usize>,
}

/// Offsets into the text.
struct Member {
    quoted_key: Range<usize>,
    end: usize,
}

impl Member {
    /// An escape sorts as the character that it stands for.
    fn decode_key<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        match text.get(self.quoted_key.clone()).unwrap_or_default() {
            [_, plain @ .., _] if !plain.contains(&b'\\') => plain.into(),
            quoted => {
                let key: String = serde_json::from_slice(quoted).unwrap_or_default();
                key.into_bytes().into()
            }
        }
    }
}

impl Sorter<'_> {
    fn offset(&self) -> usize {
        self.text.borrow().len()
    }

    fn close_object(&mut self) {
        let first = self.objects.pop().unwrap_or_default();
        let members = self.members.get(first..).unwrap_or_default();
        let mut text = self.text.borrow_mut();
        let is_in_order = || {
            members
                .iter()
                .map(|member| member.decode_key(&text))
                .is_sorted()
        };
        if let Some(leading) = members.first()
            && (self.omitted.is_some() || !is_in_order())
        {
            let sorted = self.sort_members(members, &text);
            text.truncate(leading.quoted_key.start);
            text.extend(sorted);
        }
        text.push(b'}');
        self.members.truncate(first);
    }

    fn sort_members(&self, members: &[Member], text: &[u8]) -> Vec<u8> {
        let mut keyed: Vec<_> = members
            .iter()
            .map(|member| (member.decode_key(text), member))
            .collect();
        keyed.retain(|(key, _)| self.omitted.map(str::as_bytes) != Some(key));
        keyed.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let written = |(_, member): &(_, &Member)| text.get(member.quoted_key.start..member.end);
        let members: Vec<&[u8]> = keyed.iter().filter_map(written).collect();
        members.join(&b',')
    }
}

impl Formatter for Sorter<'_> {
    fn write_f64<W: Write + ?Sized>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        let float = Float::new(value).ok_or(io::ErrorKind::InvalidData)?;
        write!(writer, "{float}")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.objects.push(self.members.len());
        writer.write_all(b"{")
    }

    fn begin_object_key<W: Write + ?Sized>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        if !first {
            writer.write_all(b",")?;
        }
        let start = self.offset();
        self.members.push(Member {
            quoted_key: start..start,
            end: start,
        });
        Ok(())
    }

    fn end_object_key<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        let offset = self.offset();
        if let Some(member) = self.members.last_mut() {
            member.quoted_key.end = offset;
        }
        Ok(())
    }

    fn end_object_value<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        let offset = self.offset();
        if let Some(member) = self.members.last_mut() {
            member.end = offset;
        }
        Ok(())
    }

    fn end_object<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.close_object();
        Ok(())
    }
}
