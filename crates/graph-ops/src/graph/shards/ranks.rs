//! Messages between ranks. This is the only place that knows how they are laid out.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use graph_core::host::{self, HostMemory};
use graph_core::{Buffer, Error, List, Number, Pool, Result, error};

const WORD: usize = size_of::<u64>();
/// The most idle memory that is kept for later messages. Fresh pages cost as much as copying to them.
const SPARE_BYTES: usize = 2 << 30;

pub(crate) const SHORT_RUN: usize = 16;

/// Moves words between the processes that share a graph.
pub trait Transport: Send + Sync {
    /// This process's rank, and the number of ranks.
    fn place(&self) -> (usize, usize);

    /// Tells each rank how many words it is about to get, and returns the same from each. Every rank
    /// calls it at the same point.
    fn announce(&self, counts: &[usize]) -> Result<Vec<usize>>;

    /// Sends each rank its count of the words, and fills `room` with those that have been announced.
    fn deliver(
        &self,
        sent: (Buffer<u64>, &[usize]),
        room: (List<u64>, &[usize]),
    ) -> Result<Buffer<u64>>;
}

/// Lists of numbers on the host, which are read in the order in which they were added.
#[derive(Clone, Default)]
pub(crate) struct Message(VecDeque<Buffer<u8>>);

/// Unsigned numbers, which travel in 32 bits if they all fit.
pub(crate) enum Numbers {
    Narrow(Buffer<u32>),
    Wide(Buffer<u64>),
}

impl Message {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push<T: Number>(&mut self, list: impl Into<Buffer<T>>) {
        self.0.push_back(
            list.into()
                .cast()
                .expect("any numbers on the host are bytes"),
        );
    }

    pub fn pop<T: Number>(&mut self) -> Result<Buffer<T>> {
        self.0
            .pop_front()
            .and_then(|bytes| bytes.cast())
            .ok_or_else(malformed)
    }

    pub fn push_numbers(
        &mut self,
        numbers: impl ExactSizeIterator<Item = u64> + Clone,
    ) -> Result<()> {
        let (mut narrow, mut wide) = (Vec::new(), Vec::new());
        match u32::try_from(numbers.clone().fold(0, |all, it| all | it)) {
            Ok(_) => narrow = host::collect(numbers.map(|it| it as u32))?,
            Err(_) => wide = host::collect(numbers)?,
        }
        self.push(narrow);
        self.push(wide);
        Ok(())
    }

    pub fn pop_numbers(&mut self) -> Result<Numbers> {
        let (narrow, wide) = (self.pop()?, self.pop()?);
        Ok(if wide.is_empty() {
            Numbers::Narrow(narrow)
        } else {
            Numbers::Wide(wide)
        })
    }

    /// Its length when packed: the number of lists, and then each list after its size in bytes.
    fn words(&self) -> usize {
        1 + self
            .0
            .iter()
            .map(|list| 1 + list.len().div_ceil(WORD))
            .sum::<usize>()
    }

    fn pack(&self, words: &mut [u64]) {
        words[0] = self.0.len() as u64;
        let mut at = 1;
        for list in &self.0 {
            words[at] = list.len() as u64;
            bytemuck::cast_slice_mut(&mut words[at + 1..])[..list.len()]
                .copy_from_slice(list.host());
            at += 1 + list.len().div_ceil(WORD);
        }
    }

    fn unpack(words: &Buffer<u64>) -> Option<Self> {
        let (bytes, mut at) = (words.cast::<u8>()?, 1);
        let list = |_| {
            let (start, len) = ((at + 1) * WORD, *words.host().get(at)? as usize);
            at += 1 + len.div_ceil(WORD);
            bytes.slice(start..start.checked_add(len)?).ok()
        };
        (0..*words.host().first()?)
            .map(list)
            .collect::<Option<_>>()
            .map(Self)
    }
}

impl Numbers {
    #[inline]
    pub fn get(&self, at: usize) -> u64 {
        match self {
            Self::Narrow(numbers) => numbers.host()[at].into(),
            Self::Wide(numbers) => numbers.host()[at],
        }
    }

    #[inline(always)]
    pub fn copy_to(&self, range: Range<usize>, to: &mut Vec<u64>) {
        match self {
            Self::Narrow(numbers) => copy_run(numbers.host(), range, to),
            Self::Wide(numbers) => copy_run(numbers.host(), range, to),
        }
    }

    pub fn widened(self) -> Result<Buffer<u64>> {
        match self {
            Self::Narrow(numbers) => {
                host::collect(numbers.host().iter().map(|&it| it.into())).map(Buffer::from)
            }
            Self::Wide(numbers) => Ok(numbers),
        }
    }
}

/// Appends a `range` of `from`. Most are a row's few picks, for which copying a block of a fixed size and
/// dropping its end is quicker than a loop whose length cannot be predicted.
#[inline(always)]
pub(crate) fn copy_run<S: Copy, T: From<S>>(from: &[S], range: Range<usize>, to: &mut Vec<T>) {
    let (end, convert) = (to.len() + range.len(), |&it| T::from(it));
    match from[range.start..].first_chunk::<SHORT_RUN>() {
        Some(block) if range.len() <= SHORT_RUN => to.extend(block.iter().map(convert)),
        _ => to.extend(from[range].iter().map(convert)),
    }
    to.truncate(end);
}

fn malformed() -> Error {
    error!(
        Backend,
        "a rank has sent a message that this one cannot read: run the same release on all"
    )
}

/// The processes that share a graph.
pub(crate) struct Ranks {
    transport: Arc<dyn Transport>,
    pub(super) pool: Arc<Pool<HostMemory<u64>>>,
    pub own: usize,
    pub count: usize,
}

impl Ranks {
    pub fn new(transport: Arc<dyn Transport>) -> Self {
        let (own, count) = transport.place();
        Self {
            pool: Pool::new(SPARE_BYTES.min(host::memory() / 16)),
            transport,
            own,
            count,
        }
    }

    /// A list with room for `len` elements, whose values are left over from earlier use.
    pub fn room<T: Number>(&self, len: usize) -> Result<List<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        host::ensure_fits(bytes)?;
        let allocate = |bytes| HostMemory::for_a_pool(bytes / WORD);
        self.pool.take(bytes, allocate).map(List::on_host)
    }

    /// An empty message for each rank.
    pub fn messages(&self) -> Vec<Message> {
        vec![Message::default(); self.count]
    }

    /// Sends each rank its message, and returns each rank's message to this one. A rank's message to
    /// itself is not copied.
    pub fn exchange(&self, mut sent: Vec<Message>) -> Result<Vec<Message>> {
        let own = std::mem::take(&mut sent[self.own]);
        let counts = Vec::from_iter(sent.iter().map(Message::words));
        let (mut words, mut len) = (self.room(counts.iter().sum())?, 0);
        for (message, count) in sent.into_iter().zip(&counts) {
            message.pack(&mut words.room_mut()[len..len + count]);
            len += count;
        }
        let arriving = self.transport.announce(&counts)?;
        let room = (self.room(arriving.iter().sum())?, &arriving[..]);
        let (words, mut at) = (
            self.transport
                .deliver((words.into_buffer(len), &counts), room)?,
            0,
        );
        let unpack = |count| {
            at += count;
            Message::unpack(&words.slice(at - count..at)?).ok_or_else(malformed)
        };
        let mut received = arriving
            .into_iter()
            .map(unpack)
            .collect::<Result<Vec<_>>>()?;
        received[self.own] = own;
        Ok(received)
    }

    /// Sends questions, has `answer` reply to those of each rank, and returns the ranks' replies.
    pub fn ask(
        &self,
        questions: Vec<Message>,
        answer: impl FnMut(Message) -> Result<Message>,
    ) -> Result<Vec<Message>> {
        let answers = self.exchange(questions)?.into_iter().map(answer);
        self.exchange(answers.collect::<Result<_>>()?)
    }

    /// Every rank's `list`.
    pub fn gather<T: Number>(&self, list: impl Into<Buffer<T>>) -> Result<Vec<Buffer<T>>> {
        let mut message = Message::default();
        message.push(list);
        let received = self.exchange(vec![message; self.count])?;
        received.into_iter().map(|mut it| it.pop()).collect()
    }

    /// Every rank's `number`.
    pub fn gather_one(&self, number: u64) -> Result<Vec<u64>> {
        Ok(self
            .gather([number])?
            .iter()
            .map(|it| it.host()[0])
            .collect())
    }

    /// The sum of every rank's `number`, wrapping.
    pub fn total(&self, number: u64) -> Result<u64> {
        Ok(self
            .gather_one(number)?
            .into_iter()
            .fold(0, u64::wrapping_add))
    }

    /// Joins each of `values` with those of all ranks. Each rank does that for a part of the list, so
    /// that the traffic does not grow with their number.
    pub fn combine<T: Number>(&self, values: &mut [T], join: fn(T, T) -> T) -> Result<()> {
        let (mut messages, part) = (self.messages(), values.len().div_ceil(self.count).max(1));
        let mut parts = values.chunks(part);
        messages
            .iter_mut()
            .for_each(|it| it.push(parts.next().unwrap_or_default()));
        let mut received = self.exchange(messages)?.into_iter();
        let mut joined = received
            .next()
            .ok_or_else(malformed)?
            .pop::<T>()?
            .to_vec()?;
        for mut message in received {
            let other = message.pop::<T>()?;
            (joined.iter_mut().zip(other.host())).for_each(|(it, &other)| *it = join(*it, other));
        }
        for (to, from) in values.chunks_mut(part).zip(self.gather(joined)?) {
            to.copy_from_slice(from.host());
        }
        Ok(())
    }
}

impl Debug for Ranks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "rank {} of {}", self.own, self.count)
    }
}
