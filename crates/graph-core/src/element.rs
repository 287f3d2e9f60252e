//! The types that buffers can hold, grouped by sealed traits.

use std::fmt::{Debug, Display};
use std::hash::Hash;

use bytemuck::{NoUninit, Pod};
use half::{bf16, f16};

use crate::DType;

mod sealed {
    pub trait Sealed {}
}

/// A type that a [`Buffer`](crate::Buffer) can hold: `bool`, an integer of 8 to 64 bits,
/// [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
pub trait Element:
    sealed::Sealed + NoUninit + PartialEq + Debug + Display + Send + Sync + 'static
{
    /// This type as a value, for code that chooses by it at run time.
    #[doc(hidden)]
    const DTYPE: DType;

    /// The type as backends see it: `u8` for `bool`, otherwise the type itself.
    #[doc(hidden)]
    type Number: Number;

    /// The narrowest id type that can represent every value of this type distinctly.
    type Id: Id;
}

/// An element for which every bit pattern is a valid value, which is every element but `bool`.
/// Backends work only on these types.
pub trait Number: Element + Pod {
    /// The bits of positive infinity, or 0 for an integer.
    #[doc(hidden)]
    const INFINITY_BITS: u64;

    /// The value's bits, extended with zeros. A negative id becomes a huge number, so one
    /// comparison with an upper bound rejects it too.
    #[doc(hidden)]
    fn bits(self) -> u64;

    /// The value whose bits are the low bits of `bits`.
    #[doc(hidden)]
    fn with_bits(bits: u64) -> Self;

    /// A key for comparing and hashing values. Two values have the same key exactly if they are
    /// equal, where 0.0 equals -0.0 and all NaNs equal each other.
    #[doc(hidden)]
    #[inline]
    fn canonical_bits(self) -> u64 {
        let magnitude = self.bits() & (u64::MAX >> (65 - 8 * size_of::<Self>()));
        if Self::INFINITY_BITS == 0 {
            self.bits()
        } else if magnitude == 0 {
            0
        } else if magnitude > Self::INFINITY_BITS {
            Self::INFINITY_BITS + 1
        } else {
            self.bits()
        }
    }
}

/// A signed or unsigned integer of 8 to 64 bits.
pub trait Integer: Number + Ord + Hash {
    /// The largest value.
    #[doc(hidden)]
    const LARGEST: u64;
}

/// A type for node ids: `u32`, `i32`, `u64` or `i64`.
///
/// No value is reserved. Offsets and edge ids are `u64` whatever the id type, so a graph with
/// 32-bit nodes may have any number of edges.
pub trait Id: Integer {}

/// A type for weights: `f32` or `f64`.
pub trait Float: Number + Into<f64> {}

impl sealed::Sealed for bool {}
impl Element for bool {
    const DTYPE: DType = DType::Bool;
    type Number = u8;
    type Id = u32;
}

macro_rules! number {
    ($type:ty, $dtype:ident, $unsigned:ty, $id:ty, $infinity:expr) => {
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            type Number = Self;
            type Id = $id;
        }
        impl Number for $type {
            const INFINITY_BITS: u64 = $infinity;

            #[inline]
            fn bits(self) -> u64 {
                <$unsigned>::from_ne_bytes(self.to_ne_bytes()).into()
            }

            #[inline]
            fn with_bits(bits: u64) -> Self {
                Self::from_ne_bytes((bits as $unsigned).to_ne_bytes())
            }
        }
    };
}

macro_rules! integer {
    ($type:ty, $dtype:ident, $unsigned:ty, $id:ty) => {
        number!($type, $dtype, $unsigned, $id, 0);
        impl Integer for $type {
            const LARGEST: u64 = <$type>::MAX as u64;
        }
    };
}

integer!(u8, U8, u8, u32);
integer!(i8, I8, u8, i32);
integer!(u16, U16, u16, u32);
integer!(i16, I16, u16, i32);
integer!(u32, U32, u32, u32);
integer!(i32, I32, u32, i32);
integer!(u64, U64, u64, u64);
integer!(i64, I64, u64, i64);
number!(f16, F16, u16, u32, f16::INFINITY.to_bits() as u64);
number!(bf16, Bf16, u16, u32, bf16::INFINITY.to_bits() as u64);
number!(f32, F32, u32, u32, f32::INFINITY.to_bits() as u64);
number!(f64, F64, u64, u64, f64::INFINITY.to_bits());

impl Id for u32 {}
impl Id for i32 {}
impl Id for u64 {}
impl Id for i64 {}
impl Float for f32 {}
impl Float for f64 {}
