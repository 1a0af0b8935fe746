//! Works out the forge, its API and the repositories from the git remotes.

use nightcrew_core::state::{Forge, ForgeKind, ForgeSettings};
use nightcrew_workers::git::{RemoteAddress, RemoteAddresses};

/// `base` is left empty. The error says what is missing, and what to set.
pub(super) fn forge_for(
    settings: &ForgeSettings,
    remotes: &[RemoteAddresses],
    push_default: Option<&str>,
) -> Result<Forge, String> {
    let named = |name: &str| remotes.iter().find(|remote| remote.name == name);
    let remote = match (&settings.remote, remotes) {
        (Some(name), _) => {
            named(name).ok_or_else(|| format!("The repository has no remote {name}, which forge.remote names."))?
        }
        (None, []) => return Err("The repository has no remote.".into()),
        (None, [only]) => only,
        (None, _) => named("upstream")
            .or(named("origin"))
            .ok_or("No remote is called upstream or origin, so forge.remote has to name one.")?,
    };
    let on_the_same_host = |other: &&RemoteAddresses| hostname(&other.push) == hostname(&remote.fetch);
    let head =
        push_default.into_iter().chain(["fork", "origin"]).filter_map(named).find(on_the_same_host).unwrap_or(remote);

    let kind = settings.kind.or_else(|| match hostname(&remote.fetch)? {
        "github.com" | "ssh.github.com" => Some(ForgeKind::Github),
        "codeberg.org" | "gitea.com" => Some(ForgeKind::Gitea),
        _ => None,
    });
    let kind = kind.ok_or_else(|| {
        format!("The address of the remote {} does not show whether forge.kind is github or gitea.", remote.name)
    })?;
    let api = settings.api.clone().or_else(|| api_of(kind, &remote.fetch));
    let api = api.ok_or_else(|| {
        format!("The remote {} has no host, so forge.api has to give the forge's address.", remote.name)
    })?;
    let repository = |address: &RemoteAddress, name: &str| {
        split(address)
            .map(|(_, own)| own)
            .ok_or_else(|| format!("The address of the remote {name} does not end in OWNER/NAME."))
    };
    Ok(Forge {
        kind,
        api,
        repository: repository(&remote.fetch, &remote.name)?,
        remote: remote.name.clone(),
        base: String::new(),
        head_repository: repository(&head.push, &head.name)?,
        head_remote: head.name.clone(),
        withheld: Default::default(),
    })
}

fn hostname(address: &RemoteAddress) -> Option<&str> {
    let host = address.host.as_deref()?;
    Some(host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name))
}

/// The path below which the forge is served, and `owner/name`.
fn split(address: &RemoteAddress) -> Option<(String, String)> {
    let parts: Vec<&str> = address.path.split('/').collect();
    let (above, own) = parts.split_at_checked(parts.len().checked_sub(2)?)?;
    let is_a_name = |part: &&str| {
        !["", ".", ".."].contains(part)
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    own.iter().all(is_a_name).then(|| (above.iter().map(|part| format!("/{part}")).collect(), own.join("/")))
}

/// The port of an SSH address says nothing about the API.
fn api_of(kind: ForgeKind, address: &RemoteAddress) -> Option<String> {
    let name = hostname(address)?;
    let root = match address.scheme {
        Some(scheme) => format!("{scheme}://{}{}", address.host.as_ref()?, split(address)?.0),
        None => format!("https://{name}"),
    };
    Some(match kind {
        ForgeKind::Gitea => format!("{root}/api/v1"),
        ForgeKind::Github if ["github.com", "ssh.github.com"].contains(&name) => "https://api.github.com".into(),
        ForgeKind::Github if name.ends_with(".ghe.com") => format!("https://api.{name}"),
        ForgeKind::Github => format!("{root}/api/v3"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(kind: Option<ForgeKind>, remotes: &[(&str, &str)]) -> Result<String, String> {
        let remote = |(name, url): &(&str, &str)| RemoteAddresses {
            name: (*name).into(),
            fetch: RemoteAddress::of(url),
            push: RemoteAddress::of(url),
        };
        let forge = forge_for(
            &ForgeSettings { kind, ..ForgeSettings::default() },
            &remotes.iter().map(remote).collect::<Vec<_>>(),
            None,
        )?;
        Ok(format!("{} {} from {}", forge.api, forge.repository, forge.head_repository))
    }

    #[test]
    fn the_usual_addresses_give_their_api() {
        for (kind, url, api) in [
            (None, "git@github.com:o/r.git", "https://api.github.com"),
            (None, "https://me:secret@GitHub.com/o/r/", "https://api.github.com"),
            (None, "ssh://git@ssh.github.com:443/o/r.git", "https://api.github.com"),
            (None, "https://codeberg.org/o/r", "https://codeberg.org/api/v1"),
            (Some(ForgeKind::Github), "git@git.example.org:o/r", "https://git.example.org/api/v3"),
            (Some(ForgeKind::Github), "https://shop.ghe.com/o/r", "https://api.shop.ghe.com"),
            (Some(ForgeKind::Gitea), "ssh://git@example.org:2222/o/r.git", "https://example.org/api/v1"),
            (Some(ForgeKind::Gitea), "http://example.org:3000/git/o/r.git", "http://example.org:3000/git/api/v1"),
        ] {
            assert_eq!(found(kind, &[("origin", url)]), Ok(format!("{api} o/r from o/r")));
        }
    }

    #[test]
    fn a_fork_is_pushed_to_unless_it_is_on_another_host() {
        let upstream = ("upstream", "https://github.com/o/r");
        assert_eq!(
            found(None, &[("origin", "git@github.com:me/r"), upstream]).unwrap(),
            "https://api.github.com o/r from me/r"
        );
        assert_eq!(
            found(None, &[("origin", "git@example.org:me/r"), upstream]).unwrap(),
            "https://api.github.com o/r from o/r"
        );
    }

    #[test]
    fn what_cannot_be_derived_is_named() {
        assert!(found(None, &[("origin", "https://example.org/o/r")]).unwrap_err().contains("forge.kind"));
        assert!(found(Some(ForgeKind::Gitea), &[("origin", "/srv/o/r.git")]).unwrap_err().contains("forge.api"));
        assert!(
            found(None, &[("a", "git@github.com:o/r"), ("b", "git@github.com:p/r")])
                .unwrap_err()
                .contains("forge.remote")
        );
    }
}
