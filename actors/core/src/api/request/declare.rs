//! The macro that turns the list of requests into types.

/// Defines an enum for each group, and `RequestKind` with the names of all their variants.
macro_rules! requests {
    ($(
        $(#[$about:meta])*
        $parent:ident::$wrapper:ident($group:ident) {
            $($(#[$doc:meta])* $name:ident $(($argument:ty))? $({ $($fields:tt)* })?,)*
        }
    )*) => {
        $(
            $(#[$about])*
            #[derive(Clone, Debug, Serialize, Deserialize)]
            #[serde(tag = "name", content = "with", rename_all = "snake_case", deny_unknown_fields)]
            pub enum $group {
                $($(#[$doc])* $name $(($argument))? $({ $($fields)* })?,)*
            }

            impl $group {
                pub fn kind(&self) -> RequestKind {
                    match self {
                        $(Self::$name { .. } => RequestKind::$name,)*
                    }
                }
            }

            impl From<$group> for Request {
                fn from(request: $group) -> Self {
                    $parent::$wrapper(request).into()
                }
            }
        )*

        /// A request without its arguments, as the table of permissions lists it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::EnumString, strum::Display)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum RequestKind {
            $($($name,)*)*
        }

        impl TryFrom<Value> for Request {
            type Error = serde_json::Error;

            /// Picks the group by the request's name first, so that a parse error is about the intended request.
            fn try_from(request: Value) -> Result<Self, Self::Error> {
                match RequestKind::deserialize(&request["name"])? {
                    $($(RequestKind::$name)|* => serde_json::from_value::<$group>(request).map(Self::from),)*
                }
            }
        }
    };
}

pub(super) use requests;
