//! The element type of an array as a value, for code that learns the type only at run time.

use half::{bf16, f16};

macro_rules! dtypes {
    ($($variant:ident: $type:ty, $name:literal;)*) => {
        /// One of the types that implement [`Element`](crate::Element).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DType {
            $(#[doc = $name] $variant,)*
        }

        impl DType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The type's name in NumPy and PyTorch, such as `float32`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The type's name in Rust, such as `f32`.
            pub fn rust_name(self) -> &'static str {
                match self {
                    $(Self::$variant => std::any::type_name::<$type>(),)*
                }
            }

            /// The size of one element in bytes.
            pub fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$type>(),)*
                }
            }
        }
    };
}

dtypes! {
    Bool: bool, "bool";
    U8: u8, "uint8";
    I8: i8, "int8";
    U16: u16, "uint16";
    I16: i16, "int16";
    U32: u32, "uint32";
    I32: i32, "int32";
    U64: u64, "uint64";
    I64: i64, "int64";
    F16: f16, "float16";
    Bf16: bf16, "bfloat16";
    F32: f32, "float32";
    F64: f64, "float64";
}

/// Evaluates `$body` with `$T` as the [`Number`](crate::Number) type that stores a [`DType`].
///
/// For `Bool` that type is `u8`, because a file or a Python array may hold any byte there.
#[macro_export]
macro_rules! on_dtype {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::on_dtype!(@ $dtype, $T => $body; Bool u8, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32,
            I32 i32, U64 u64, I64 i64, F16 $crate::f16, Bf16 $crate::bf16, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
