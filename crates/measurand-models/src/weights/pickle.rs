//! The objects that a pickle describes. Nothing in it is called.
//!
//! Objects refer to each other by number. As a tree they could be made cyclic, too deep to drop, or
//! exponentially large, by a pickle of a few bytes.

use std::collections::BTreeMap;

use repugnant_pickle::ops::PickleOp as Op;
use repugnant_pickle::parsers::parse_op;

/// A state dict needs about 40 operations for each tensor.
const MOST_OPERATIONS: usize = 500_000;
/// Longer text is no name, and is not kept, since each reference to it could become a copy.
const LONGEST_NAME: usize = 1024;

/// An object's place in its [`Pickle`].
pub(super) type Id = usize;

enum Object<'a> {
    Count(usize),
    /// A string, or the name of a class or function.
    Name(&'a str),
    /// The members of a tuple, list or set; or a dict's keys and values in turn.
    Items(Vec<Id>),
    /// A function, its tuple of arguments, and then any items that were put into its result.
    Call(Vec<Id>),
    Other,
}

#[derive(Default)]
pub(super) struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    /// The height of the stack at each open mark.
    marks: Vec<usize>,
    memo: BTreeMap<u32, Id>,
}

impl<'a> Pickle<'a> {
    /// The pickle at the start of `bytes`, which moves past it, and its outermost object.
    pub fn read(bytes: &mut &'a [u8]) -> Result<(Self, Id), String> {
        const DAMAGED: &str = "its pickle is cut off or damaged";
        let mut pickle = Self::default();
        for _ in 0..MOST_OPERATIONS {
            let (rest, operation) = parse_op::<()>(bytes).map_err(|_| DAMAGED)?;
            *bytes = rest;
            if operation == Op::STOP {
                let root = pickle.stack.pop().ok_or(DAMAGED)?;
                return Ok((pickle, root));
            }
            pickle.apply(operation).ok_or(DAMAGED)?;
        }
        Err(format!("its pickle has over {MOST_OPERATIONS} operations"))
    }

    /// Does one of the operations that Python's binary protocols write for plain objects.
    fn apply(&mut self, operation: Op<'a>) -> Option<()> {
        let top = self.stack.last().copied();
        match operation {
            Op::PROTO(_) | Op::FRAME(_) | Op::BINPERSID => {}
            Op::MARK => self.marks.push(self.stack.len()),
            Op::BINPUT(key) => drop(self.memo.insert(key.into(), top?)),
            Op::LONG_BINPUT(key) => drop(self.memo.insert(key, top?)),
            Op::MEMOIZE => drop(self.memo.insert(self.memo.len() as u32, top?)),
            Op::BINGET(key) => self.stack.push(*self.memo.get(&key.into())?),
            Op::LONG_BINGET(key) => self.stack.push(*self.memo.get(&key)?),
            Op::BUILD => drop(self.stack.pop()?),
            Op::APPEND | Op::APPENDS | Op::SETITEM | Op::SETITEMS | Op::ADDITEMS => {
                let more = match operation {
                    Op::APPEND => self.take(1)?,
                    Op::SETITEM => self.take(2)?,
                    _ => self.take_marked()?,
                };
                match &mut self.objects[*self.stack.last()?] {
                    Object::Items(items) | Object::Call(items) => items.extend(more),
                    _ => return None,
                }
            }
            _ => {
                let object = self.make(operation)?;
                self.stack.push(self.objects.len());
                self.objects.push(object);
            }
        }
        Some(())
    }

    fn make(&mut self, operation: Op<'a>) -> Option<Object<'a>> {
        let count = |count: Option<usize>| count.map_or(Object::Other, Object::Count);
        let name = |text: Option<&'a str>| {
            let name = text.filter(|text| text.len() <= LONGEST_NAME);
            name.map_or(Object::Other, Object::Name)
        };
        Some(match operation {
            Op::BININT1(number) => Object::Count(number.into()),
            Op::BININT2(number) => Object::Count(number.into()),
            Op::BININT(number) => count(number.try_into().ok()),
            Op::LONG1(bytes) => count(little_endian(bytes)),
            Op::GLOBAL(_, text) | Op::BINUNICODE(text) => name(Some(text)),
            Op::SHORT_BINUNICODE(text) | Op::BINUNICODE8(text) => name(Some(text)),
            Op::BINSTRING(bytes) | Op::SHORT_BINSTRING(bytes) => name(str::from_utf8(bytes).ok()),
            Op::STACK_GLOBAL => name(self.take(2).and_then(|parts| self.name(parts[1]))),
            Op::EMPTY_TUPLE | Op::EMPTY_LIST | Op::EMPTY_DICT | Op::EMPTY_SET => {
                Object::Items(Vec::new())
            }
            Op::TUPLE1 => Object::Items(self.take(1)?),
            Op::TUPLE2 => Object::Items(self.take(2)?),
            Op::TUPLE3 => Object::Items(self.take(3)?),
            Op::TUPLE | Op::FROZENSET => Object::Items(self.take_marked()?),
            Op::REDUCE | Op::NEWOBJ => Object::Call(self.take(2)?),
            Op::NONE | Op::NEWTRUE | Op::NEWFALSE | Op::BINFLOAT(_) => Object::Other,
            Op::INT(_) | Op::BINBYTES(_) | Op::SHORT_BINBYTES(_) => Object::Other,
            _ => return None,
        })
    }

    fn take(&mut self, count: usize) -> Option<Vec<Id>> {
        Some(self.stack.split_off(self.stack.len().checked_sub(count)?))
    }

    fn take_marked(&mut self) -> Option<Vec<Id>> {
        let height = self.marks.pop()?;
        self.take(self.stack.len().checked_sub(height)?)
    }

    pub fn count(&self, id: Id) -> Option<usize> {
        match self.objects[id] {
            Object::Count(count) => Some(count),
            _ => None,
        }
    }

    pub fn name(&self, id: Id) -> Option<&'a str> {
        match self.objects[id] {
            Object::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The items of a container, or those that were put into a call's result, such as an `OrderedDict`.
    pub fn items(&self, id: Id) -> Option<&[Id]> {
        match &self.objects[id] {
            Object::Items(items) => Some(items),
            Object::Call(parts) => Some(&parts[2..]),
            _ => None,
        }
    }

    /// The name of a call's function, and its arguments.
    pub fn call(&self, id: Id) -> Option<(&'a str, &[Id])> {
        match &self.objects[id] {
            Object::Call(parts) => Some((self.name(parts[0])?, self.items(parts[1])?)),
            _ => None,
        }
    }
}

/// A number in two's complement, unless it is negative or too large.
fn little_endian(bytes: &[u8]) -> Option<usize> {
    let append = |high: usize, &byte: &u8| Some(high.checked_mul(256)? + usize::from(byte));
    let number = bytes.iter().rev().try_fold(0, append);
    number.filter(|_| bytes.last().is_none_or(|&high| high < 0x80))
}
