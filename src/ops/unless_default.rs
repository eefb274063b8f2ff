//! A parameter that is left out of the canonical form while it has its default, so that older pins still fit.

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
