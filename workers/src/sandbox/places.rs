//! Where an owner's secrets and package caches usually are.

use std::path::{Path, PathBuf};

use crate::{Environment, folders::children};

/// Variables that name a folder, each with its default. A place below begins with one of them, or is absolute.
const FOLDERS: [(&str, &str); 10] = [
    ("XDG_CONFIG_HOME", "$HOME/.config"),
    ("XDG_CACHE_HOME", "$HOME/.cache"),
    ("XDG_DATA_HOME", "$HOME/.local/share"),
    ("XDG_STATE_HOME", "$HOME/.local/state"),
    ("CARGO_HOME", "$HOME/.cargo"),
    ("GOPATH", "$HOME/go"),
    ("GRADLE_USER_HOME", "$HOME/.gradle"),
    ("CLAUDE_CONFIG_DIR", "$HOME/.claude"),
    ("CODEX_HOME", "$HOME/.codex"),
    ("GEMINI_CLI_HOME", "$HOME"),
];

/// Each entry is a folder, and the names in it.
type Places = &'static [(&'static str, &'static str)];

const SECRETS: Places = &[
    // Keys, keyrings and password managers.
    ("$HOME", ".ssh .gnupg .pki .password-store .1password .age Library/Keychains"),
    ("$XDG_CONFIG_HOME", "op 1Password Bitwarden keepassxc sops age"),
    ("$XDG_DATA_HOME", "keyrings kwalletd python_keyring gopass"),
    ("/etc", "shadow shadow- gshadow gshadow- ssl/private kubernetes rancher"),
    ("/run", "secrets credentials"),
    // Clouds, clusters and hosting.
    (
        "$HOME",
        ".aws .azure .oci .kube .minikube .docker .boto .s3cfg .vault-token .terraformrc .fly .wrangler .netlify",
    ),
    ("$HOME", ".terraform.d/credentials.tfrc.json .pulumi/credentials.json .databrickscfg .kaggle"),
    ("$XDG_CONFIG_HOME", "gcloud doctl hcloud rclone containers/auth.json helm netlify .wrangler stripe configstore"),
    ("$XDG_DATA_HOME", "com.vercel.cli"),
    ("$XDG_CACHE_HOME", "huggingface/token huggingface/stored_tokens"),
    // Forges, registries and databases.
    ("$HOME", ".netrc .git-credentials .git-credential-cache .pypirc .gem/credentials .pgpass .my.cnf .mylogin.cnf"),
    ("$XDG_CONFIG_HOME", "gh hub glab-cli tea github-copilot git/credentials pypoetry/auth.toml composer/auth.json"),
    ("$CARGO_HOME", "credentials credentials.toml"),
    // Browsers, mail and chat.
    ("$HOME", ".mozilla .librewolf .thunderbird .var/app snap/firefox snap/chromium snap/thunderbird snap/brave"),
    ("$XDG_CONFIG_HOME", "mozilla google-chrome google-chrome-beta google-chrome-unstable chromium BraveSoftware"),
    ("$XDG_CONFIG_HOME", "microsoft-edge vivaldi opera Slack discord Signal"),
    ("$HOME/Library", "Safari Cookies Mail"),
    ("$HOME/Library/Application Support", "Google/Chrome Chromium Firefox BraveSoftware Arc"),
    // What has been typed at a shell, and the sockets and tickets of the owner's session.
    ("$HOME", ".bash_history .zsh_history .python_history .psql_history .mysql_history .Xauthority"),
    ("$XDG_DATA_HOME", "fish/fish_history"),
    ("/run", "user"),
    // nightcrew's own, whichever state folder is in use.
    ("$XDG_CONFIG_HOME", "nightcrew"),
    ("$XDG_STATE_HOME", "nightcrew"),
];

/// The agent programs' logins. A program's own is left out for its launch.
const LOGINS: Places = &[
    ("$CLAUDE_CONFIG_DIR", ".credentials.json .claude.json backups"),
    ("$HOME", ".claude.json"),
    ("$CODEX_HOME", "auth.json"),
    ("$GEMINI_CLI_HOME/.gemini", "oauth_creds.json .env"),
    ("$XDG_DATA_HOME/opencode", "auth.json"),
];

/// Settings that tools need. One is hidden only if it holds a login too.
const MIXED_FILES: Places =
    &[("$HOME", ".npmrc .yarnrc.yml .m2/settings.xml .bundle/config"), ("$GRADLE_USER_HOME", "gradle.properties")];
const SIGNS_OF_A_LOGIN: [&str; 3] = ["_auth", "npmauth", "password"];

/// Variables that name a secret file or folder, besides those whose name says so.
const POINTERS: [&str; 9] = [
    "GNUPGHOME",
    "KUBECONFIG",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "CLOUDSDK_CONFIG",
    "AZURE_CONFIG_DIR",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "NETRC",
    "PGPASSFILE",
];

/// No `bin` and no settings are among them.
const CACHES: Places = &[
    ("$CARGO_HOME", "registry git .package-cache .package-cache-mutate .global-cache .global-cache-journal"),
    (
        "$HOME",
        ".npm .pnpm-store .bun/install/cache .yarn/berry .m2/repository .m2/wrapper .nuget/packages .bundle/cache",
    ),
    ("$XDG_CACHE_HOME", CACHE_NAMES),
    ("$HOME/Library/Caches", CACHE_NAMES),
    ("$XDG_DATA_HOME", "pnpm/store virtualenv"),
    ("$GOPATH", "pkg"),
    ("$GRADLE_USER_HOME", "caches wrapper daemon native notifications workers .tmp"),
];
const CACHE_NAMES: &str = "pip uv pypoetry pdm virtualenv yarn Yarn pnpm node node-gyp deno typescript go-build composer \
                           sccache ccache ms-playwright Cypress";
/// The owner's next commit would run what is in pre-commit's usual cache, so sandboxes share one of their own.
pub(super) const PRE_COMMIT_HOME: &str = "$XDG_CACHE_HOME/pre-commit-in-sandboxes";

/// Variables that move a cache.
const MOVED_CACHES: [&str; 8] = [
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "GOCACHE",
    "GOMODCACHE",
];

/// Resolves a path that begins with `~`, with a variable as in `$HOME`, or with `/`.
pub(crate) fn place(written: &str, environment: &Environment) -> Option<PathBuf> {
    let (first, rest) = written.split_once('/').unwrap_or((written, ""));
    let Some(name) = first.strip_prefix('$').or((first == "~").then_some("HOME")) else {
        return first.is_empty().then(|| written.into());
    };
    let default = || place(FOLDERS.iter().find(|(own, _)| *own == name)?.1, environment);
    let folder = environment.get(name).map(PathBuf::from).filter(|folder| folder.is_absolute()).or_else(default)?;
    Some(folder.join(rest))
}

/// Each place where the variables put it, and where it is by default.
fn all(places: Places, environment: &Environment) -> Vec<PathBuf> {
    let only_home =
        Environment::from_iter(environment.get_key_value("HOME").map(|(name, home)| (name.clone(), home.clone())));
    let mut found = Vec::new();
    for (folder, names) in places {
        let mut folders: Vec<PathBuf> =
            [environment, &only_home].into_iter().filter_map(|own| place(folder, own)).collect();
        folders.dedup();
        found.extend(folders.iter().flat_map(|folder| names.split_whitespace().map(|name| folder.join(name))));
    }
    found
}

/// A variable that `is_kept` leaves the file that it names readable.
pub(super) fn secrets(environment: &Environment, is_kept: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let holds_a_login = |file: &PathBuf| {
        std::fs::read_to_string(file)
            .is_ok_and(|text| SIGNS_OF_A_LOGIN.iter().any(|sign| text.to_lowercase().contains(sign)))
    };
    let mut found = all(SECRETS, environment);
    found.extend(all(MIXED_FILES, environment).into_iter().filter(holds_a_login));
    // A tool that keeps dotfiles in a repository leaves only links here.
    let keys = place("~/.ssh", environment).and_then(|folder| children(&folder).ok()).unwrap_or_default();
    found.extend(keys.into_iter().filter(|key| key.is_symlink()));
    for (name, value) in environment.iter().filter(|(name, _)| !is_kept(name)) {
        if POINTERS.contains(&name.as_str()) || crate::secrets::names_a_secret_file(name) {
            found.extend(value.split(':').map(Path::new).filter(|path| path.is_absolute()).map(Into::into));
        }
    }
    found
}

pub(super) fn logins(environment: &Environment) -> Vec<PathBuf> {
    all(LOGINS, environment)
}

pub(super) fn caches(environment: &Environment) -> Vec<PathBuf> {
    let moved = MOVED_CACHES.iter().filter_map(|name| place(environment.get(*name)?, environment));
    all(CACHES, environment).into_iter().chain(moved).chain(place(PRE_COMMIT_HOME, environment)).collect()
}
