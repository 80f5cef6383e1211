//! Typed indices, so that the number of a read cannot be taken for that of a record.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub(crate) trait Handle: Copy {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Defines a handle type.
macro_rules! handle {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u32);

        impl $crate::handle::Handle for $name {
            #[inline]
            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use handle;

/// Handles that follow one another.
#[derive(Clone, Copy)]
pub(crate) struct Handles<H>(H, H);

impl<H: Handle> Handles<H> {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = H> + Clone {
        (self.0.index()..self.1.index()).map(H::at)
    }

    pub fn len(self) -> usize {
        self.1.index() - self.0.index()
    }

    /// How many of them come before `handle`.
    #[inline]
    pub fn offset_of(self, handle: H) -> usize {
        handle.index() - self.0.index()
    }
}

/// A list that only one type of handle can index.
pub(crate) struct Table<H, T>(Vec<T>, PhantomData<H>);

impl<H: Handle, T> Table<H, T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity), PhantomData)
    }

    #[inline]
    pub fn push(&mut self, value: T) -> H {
        self.0.push(value);
        H::at(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The handle that the next value will get.
    pub fn next_handle(&self) -> H {
        H::at(self.0.len())
    }

    pub fn handles_from(&self, first: H) -> Handles<H> {
        Handles(first, self.next_handle())
    }

    pub fn handles(&self) -> impl Iterator<Item = H> + Clone + use<H, T> {
        (0..self.0.len()).map(H::at)
    }

    pub fn iter(&self) -> impl Iterator<Item = (H, &T)> {
        self.handles().zip(&self.0)
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// A table with a value for each of this one's, under the same handle.
    pub fn map<U>(&self, mut make: impl FnMut(H, &T) -> U) -> Table<H, U> {
        Table(self.iter().map(|(handle, value)| make(handle, value)).collect(), PhantomData)
    }
}

impl<H: Handle, T> Index<H> for Table<H, T> {
    type Output = T;

    #[inline]
    fn index(&self, handle: H) -> &T {
        &self.0[handle.index()]
    }
}

impl<H: Handle, T> IndexMut<H> for Table<H, T> {
    #[inline]
    fn index_mut(&mut self, handle: H) -> &mut T {
        &mut self.0[handle.index()]
    }
}

impl<H: Handle, T> Index<Handles<H>> for Table<H, T> {
    type Output = [T];

    #[inline]
    fn index(&self, handles: Handles<H>) -> &[T] {
        &self.0[handles.0.index()..handles.1.index()]
    }
}
