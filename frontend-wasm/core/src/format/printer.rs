//! Lays out tokens and comments. Each language specifies the gap between two tokens.

use crate::source::{MAX_SOURCE_BYTES, Span, get_indent_at, normalize_text};

const MAX_LINE_WIDTH: usize = 100;
const INDENT: &str = "    ";

/// One token.
pub struct Piece {
    pub span: Span,
    /// The white space before the token.
    pub gap: Gap,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    Space,
    /// A new line that continues the previous one, and is indented further.
    Continuation,
    /// A new line, after an empty one if the author left one.
    Line,
    EmptyLine,
}

#[derive(PartialEq, Eq)]
pub enum Shape {
    Word,
    Comma,
    /// Indents the lines up to its `Close`.
    Open,
    /// Like `Open`, and if the list does not fit on the line, each item gets its own.
    OpenList,
    /// Like `OpenList`, but items fill their lines.
    OpenNumbers,
    Close,
    /// A `"""` string whose lines, given here, follow the indentation.
    Lines(String),
}

/// Indentation can multiply a source's size, so this stops soon after [`MAX_SOURCE_BYTES`].
pub fn print_pieces(source: &str, pieces: &[Piece], comments: &[Span]) -> String {
    let mut printer = Printer {
        source,
        output: String::with_capacity(source.len()),
        open: Vec::new(),
        indent: 0,
        column: 0,
        end: 0,
        is_block_start: true,
        in_comment: false,
    };
    let list_widths = measure_list_widths(source, pieces, comments);
    let mut comments = comments.iter().copied().peekable();
    for (piece, required_width) in pieces.iter().zip(list_widths) {
        if printer.is_full() {
            break;
        }
        let mut gap = printer.get_gap_before(piece);
        while let Some(comment) = comments.next_if(|comment| comment.start < piece.span.start) {
            gap = printer.write_comment(comment, gap);
        }
        printer.write_piece(piece, gap, required_width);
    }
    for comment in comments {
        printer.write_comment(comment, Gap::Line);
    }
    if !printer.output.is_empty() {
        printer.output.push('\n');
    }
    printer.output
}

/// Returns, for each piece that opens a list, the width of the list on one line, including the
/// tokens that must follow it on that line.
fn measure_list_widths(source: &str, pieces: &[Piece], comments: &[Span]) -> Vec<usize> {
    let is_multiline = |span: Span| span.get_text(source).contains(['\n', '\r']);
    let has_comment_between = |from: Span, to: Span| {
        let next = comments.partition_point(|comment| comment.start < from.end);
        comments
            .get(next)
            .is_some_and(|comment| comment.start < to.start)
    };
    let width = |piece: &Piece| {
        usize::from(piece.gap == Gap::Space) + piece.span.get_text(source).chars().count()
    };
    let mut widths = vec![0; pieces.len()];
    let (mut open, mut total) = (Vec::new(), 0_usize);
    for (index, piece) in pieces.iter().enumerate() {
        // A comment, a multiline string or a line break after the bracket forces a multiline list.
        let previous = index
            .checked_sub(1)
            .and_then(|previous| pieces.get(previous));
        let forces_break = previous.is_some_and(|previous| {
            let opened = matches!(previous.shape, Shape::OpenList | Shape::OpenNumbers)
                && piece.shape != Shape::Close;
            has_comment_between(previous.span, piece.span)
                || opened && is_multiline(previous.span.at_end().extend_to(piece.span.at_start()))
        });
        total += width(piece)
            + if forces_break || is_multiline(piece.span) {
                MAX_LINE_WIDTH
            } else {
                0
            };
        match piece.shape {
            Shape::Open | Shape::OpenList | Shape::OpenNumbers => open.push((index, total)),
            Shape::Close => {
                let Some((start, before)) = open
                    .pop()
                    .filter(|(start, before)| index > start + 1 || total - before > MAX_LINE_WIDTH)
                else {
                    continue;
                };
                let mut list_width = total - before;
                for next in pieces.iter().skip(index + 1).take(8) {
                    if next.gap > Gap::Space
                        || next.shape == Shape::Close
                        || is_multiline(next.span)
                    {
                        break;
                    }
                    list_width += width(next);
                    if next.shape != Shape::Word {
                        break;
                    }
                }
                widths
                    .get_mut(start)
                    .into_iter()
                    .for_each(|slot| *slot = list_width);
            }
            Shape::Word | Shape::Comma | Shape::Lines(_) => {}
        }
    }
    widths
}

struct Bracket {
    /// The indentation of the line that it opened on.
    indent: usize,
    items: Items,
    /// Whether an item begins with the next piece.
    at_item: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Items {
    Preserved,
    OneLine,
    LineEach,
    Filling,
}

struct Printer<'a> {
    source: &'a str,
    output: String,
    open: Vec<Bracket>,
    /// The indentation of the current line.
    indent: usize,
    column: usize,
    /// The source offset at which the last written token or comment ends.
    end: usize,
    /// Whether nothing has been written since the last bracket opened.
    is_block_start: bool,
    /// Whether the current line ends in a `//` comment.
    in_comment: bool,
}

impl Printer<'_> {
    fn is_full(&self) -> bool {
        self.output.len() > MAX_SOURCE_BYTES
    }

    fn get_gap_before(&self, piece: &Piece) -> Gap {
        let Some(bracket) = self.open.last() else {
            return piece.gap;
        };
        let fits = || self.column + piece.span.range().len() + ", ".len() <= MAX_LINE_WIDTH;
        let breaks = match bracket.items {
            Items::Preserved | Items::OneLine => false,
            _ if piece.shape == Shape::Close => true,
            Items::LineEach => bracket.at_item,
            Items::Filling => {
                bracket.at_item && (self.is_block_start || self.in_comment || !fits())
            }
        };
        if breaks { Gap::Line } else { piece.gap }
    }

    fn get_inner_indent(&self) -> usize {
        self.open.last().map_or(0, |bracket| bracket.indent + 1)
    }

    /// Writes a comment that precedes a piece, and returns the remaining gap for that piece.
    fn write_comment(&mut self, comment: Span, gap: Gap) -> Gap {
        let is_own_line =
            self.in_comment || get_indent_at(self.source, comment.range().start).is_some();
        if is_own_line {
            self.start_line(
                self.get_inner_indent() + self.get_continuation_indent(gap),
                gap == Gap::EmptyLine,
                comment,
            );
        } else if !self.output.is_empty() {
            self.write_text(" ");
        }
        let text = comment.get_text(self.source);
        self.write_text(normalize_text(text).trim_end());
        self.end = comment.range().end;
        self.in_comment = text.starts_with("//");
        self.is_block_start &= !is_own_line;
        if is_own_line {
            gap.clamp(Gap::Space, Gap::Line)
        } else {
            gap.max(Gap::Space)
        }
    }

    fn get_continuation_indent(&self, gap: Gap) -> usize {
        let at_item = self
            .open
            .last()
            .is_some_and(|bracket| bracket.items == Items::Filling && bracket.at_item);
        usize::from(gap < Gap::Line && !at_item)
    }

    fn write_piece(&mut self, piece: &Piece, gap: Gap, required_width: usize) {
        let closed = (piece.shape == Shape::Close)
            .then(|| self.open.pop())
            .flatten();
        if gap > Gap::Space || self.in_comment {
            self.is_block_start |= closed.is_some();
            let indent = closed.as_ref().map_or(
                self.get_inner_indent() + self.get_continuation_indent(gap),
                |bracket| bracket.indent,
            );
            self.start_line(indent, gap == Gap::EmptyLine, piece.span);
        } else if gap == Gap::Space && !self.output.is_empty() {
            self.write_text(" ");
        }
        match &piece.shape {
            Shape::Lines(text) => self.write_block_string(text),
            _ => self.write_text(&normalize_text(piece.span.get_text(self.source))),
        }
        self.end = piece.span.range().end;
        self.indent = closed.map_or(self.indent, |bracket| bracket.indent);
        let in_one_line = self.open.last_mut().is_some_and(|bracket| {
            bracket.at_item = piece.shape == Shape::Comma;
            bracket.items == Items::OneLine
        });
        let fits =
            in_one_line || required_width == 0 || self.column + required_width <= MAX_LINE_WIDTH;
        let items = match piece.shape {
            Shape::Open => Some(Items::Preserved),
            Shape::OpenList | Shape::OpenNumbers if fits => Some(Items::OneLine),
            Shape::OpenList => Some(Items::LineEach),
            Shape::OpenNumbers => Some(Items::Filling),
            Shape::Word | Shape::Comma | Shape::Close | Shape::Lines(_) => None,
        };
        self.is_block_start = items.is_some();
        if let Some(items) = items {
            self.open.push(Bracket {
                indent: self.indent,
                items,
                at_item: true,
            });
        }
    }

    fn write_block_string(&mut self, text: &str) {
        let indent = INDENT.repeat(self.indent);
        self.write_text("\"\"\"\n");
        for line in text.split('\n') {
            if !line.is_empty() && !self.is_full() {
                self.output.extend([&indent, INDENT, line]);
            }
            self.output.push('\n');
        }
        self.write_text(&indent);
        self.write_text("\"\"\"");
    }

    /// Starts the line for `next`.
    fn start_line(&mut self, indent: usize, after_empty: bool, next: Span) {
        if !self.output.is_empty() && !self.is_full() {
            let between = normalize_text(
                self.source
                    .get(self.end..next.range().start)
                    .unwrap_or_default(),
            );
            let empty = !self.is_block_start && (after_empty || between.matches('\n').count() > 1);
            self.write_text(if empty { "\n\n" } else { "\n" });
            self.output.push_str(&INDENT.repeat(indent));
            self.column = indent * INDENT.len();
        }
        (self.indent, self.in_comment) = (indent, false);
    }

    fn write_text(&mut self, text: &str) {
        self.output.push_str(text);
        self.column = match text.rsplit_once('\n') {
            Some((_, last)) => last.chars().count(),
            None => self.column + text.chars().count(),
        };
    }
}
