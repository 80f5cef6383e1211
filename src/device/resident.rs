//! Tables that stay on a device, each for as long as the host's original of it lives.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::Result;

struct Entry {
    /// This is the key. While it is held, no other value can take the original's address.
    original: Weak<dyn Any + Send + Sync>,
    bytes: usize,
    copy: Arc<dyn Any + Send + Sync>,
}

pub(super) struct Residents {
    /// The bytes that all tables together may take.
    room: usize,
    largest_buffer: usize,
    entries: Mutex<Vec<Entry>>,
}

impl Residents {
    pub fn new(room: usize, largest_buffer: usize) -> Self {
        Self { room, largest_buffer, entries: Mutex::default() }
    }

    pub fn get_or_send<T: Any + Send + Sync>(
        &self,
        original: &Arc<impl Any + Send + Sync>,
        sizes: &[usize],
        send: impl FnOnce() -> Result<T>,
    ) -> Result<Option<Arc<T>>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|entry| entry.original.strong_count() > 0);
        let known = entries
            .iter()
            .filter(|entry| std::ptr::addr_eq(entry.original.as_ptr(), Arc::as_ptr(original)))
            .find_map(|entry| entry.copy.clone().downcast().ok());
        if known.is_some() || !self.can_hold(&entries, sizes) {
            return Ok(known);
        }
        let (original, copy) = (Arc::downgrade(original), Arc::new(send()?));
        entries.push(Entry { original, bytes: sizes.iter().sum(), copy: copy.clone() });
        Ok(Some(copy))
    }

    fn can_hold(&self, entries: &[Entry], sizes: &[usize]) -> bool {
        let held: usize = entries.iter().map(|entry| entry.bytes).sum();
        sizes.iter().all(|&size| size <= self.largest_buffer)
            && held + sizes.iter().sum::<usize>() <= self.room
    }
}

#[test]
fn tables_share_the_room_and_leave_it_with_their_originals() {
    let residents = Residents::new(100, 50);
    let get = |original: &Arc<char>, sizes: &[usize], copy: u8| {
        residents.get_or_send(original, sizes, || Ok(copy)).unwrap().map(|copy| *copy)
    };
    let [a, b, c] = ['a', 'b', 'c'].map(Arc::new);
    assert_eq!(get(&a, &[51], 1), None);
    assert_eq!([get(&a, &[30, 30], 2), get(&b, &[40], 3)], [Some(2), Some(3)]);
    assert_eq!([get(&a, &[30, 30], 4), get(&c, &[1], 5)], [Some(2), None]);
    drop(a);
    assert_eq!([get(&c, &[50], 6), get(&b, &[40], 7)], [Some(6), Some(3)]);
}
