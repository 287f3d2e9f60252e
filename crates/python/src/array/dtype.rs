//! Element types, chosen at run time.

use std::any::TypeId;

use graph_sampling::{Element, Features};
use half::{bf16, f16};

macro_rules! dtypes {
    ($($variant:ident: $type:ty, $name:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Dtype {
            $($variant,)*
        }

        impl Dtype {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As NumPy and PyTorch spell it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }

            pub fn of<T: Element>() -> Self {
                $(if TypeId::of::<T>() == TypeId::of::<$type>() {
                    return Self::$variant;
                })*
                unreachable!("the trait is sealed")
            }

            pub fn of_table(table: &Features) -> Self {
                $(if table.values::<$type>().is_ok() {
                    return Self::$variant;
                })*
                unreachable!("a table holds elements")
            }
        }
    };
}

dtypes! {
    F32: f32, "float32";
    I64: i64, "int64";
    F16: f16, "float16";
    Bf16: bf16, "bfloat16";
    F64: f64, "float64";
    I32: i32, "int32";
    Bool: bool, "bool";
    I8: i8, "int8";
    I16: i16, "int16";
    U8: u8, "uint8";
    U16: u16, "uint16";
    U32: u32, "uint32";
    U64: u64, "uint64";
}

/// Evaluates `$body` with `$T` as the type that holds a dtype. For bools that is `u8`, since Python
/// can put any byte in them.
macro_rules! on_dtype {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::array::on_dtype!(@ $dtype, $T => $body; Bool u8, U8 u8, I8 i8, U16 u16, I16 i16,
            U32 u32, I32 i32, U64 u64, I64 i64, F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::array::Dtype::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use on_dtype;
