//! Finds secrets in a text, by the environment that it came from and by their shape, and replaces them.
//!
//! A secret with no known shape that stands in no variable is not found.

mod shapes;
mod variables;

use crate::environment::Environment;

pub(crate) use self::variables::{is_secret_variable, names_a_secret_file};

const REDACTED: &str = "[redacted]";

/// Takes a variable out. One of git's numbered settings is only emptied, since git refuses to run if it is missing.
pub fn withhold(environment: &mut Environment, name: &str) {
    match name.starts_with("GIT_CONFIG_VALUE_") {
        true => _ = environment.insert(name.to_owned(), String::new()),
        false => _ = environment.remove(name),
    }
}

pub fn redact(text: &str, environment: &Environment) -> String {
    let mut known = variables::secrets_in(text, environment);
    // One secret may be a part of another.
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED));

    let (mut clean, mut done) = (String::new(), 0);
    for secret in shapes::find(&text) {
        if secret.start >= done {
            clean.extend([&text[done..secret.start], REDACTED]);
        }
        done = done.max(secret.end);
    }
    clean + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment() -> Environment {
        let variables = [
            ("DATABASE_URL", "postgres://app:plain/words@db/app"),
            ("QUEUE_URL", "amqp://app:at%40the-end@queue"),
            ("JDBC_URL", "jdbc:postgresql://db/app?password=horsebattery&ssl=true"),
            ("MYSQL_PWD", "open-sesame"),
            ("PGPASSWORD", "let-me-in-now"),
            ("TEST_DATABASE_URL", "postgres://postgres:postgres@db/test"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("SSH_KEY_PATH", "/home/owner/.ssh/id"),
            ("PWD", "/home/owner"),
            ("KEYCLOAK_REALM", "development"),
            ("TOKENIZER_MODEL", "bert-base"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    /// In each case the secret stands between `<<` and `>>`, and `LONG` for forty letters and digits.
    #[test]
    fn each_kind_of_secret_goes_whole_and_a_second_pass_changes_nothing() {
        let cases = [
            "failed for <<plain/words>>.",
            "<<at@the-end>>",
            "<<horsebattery>> is wrong",
            "<<open-sesame>>",
            "<<let-me-in-now>>",
            "redis://:<<p@ss>>@cache:6379/0 is down",
            "mysql://root:<<a/b#c?d>>@db/app",
            "postgres://postgres:<<postgres>>@db/test",
            "https://<<LONG>>@example.org/x.git",
            "\x1b[1m<<ghp_LONG>>\x1b[0m",
            r"line\n<<glpat-LONG>>",
            "<<npm_LONG>>",
            "<<sk-ant-LONG>>",
            "<<eyJLONG.eyJLONG.LONG>>.",
            "Bearer <<abc.def.ghi>>",
            "Authorization: <<LONG>>",
            r#""Authorization": "Basic <<dXNlcjpwYXNz>>""#,
            "export S3_SECRET='<<no digits here>>'",
            "DB_PASSWORD=<<abcdefgh!extra#Stuff&3>> make",
            "DB_PASS=<<hunter>>",
            "API_KEY=<<abcdefghijkl>>",
            "DEPLOY_KEY=<<a1b2c3d4e5>>",
            r#"SECRET_KEY = "<<django-insecure-abc>>""#,
            "secret_key: <<abcd1234efgh5678>>",
            "password:   <<hunter2hunter2>>",
            r#"{"password": "<<my pass phrase>>", "n": 1}"#,
            r#"{\"password\":\"<<hunter2hunter2>>\"}"#,
            "host=db password=<<correcthorse>> user=app",
            "GET /x?access_token=<<LONG>>&page=2",
            "a\n<<-----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY----->>\nb",
            "<<-----BEGIN PRIVATE KEY-----\nLONG\nLONG>>\n[cut]",
        ];
        for case in cases.map(|case| case.replace("LONG", &"a1B2".repeat(10))) {
            let (before, rest) = case.split_once("<<").unwrap();
            let (secret, after) = rest.split_once(">>").unwrap();
            let clean = [before, REDACTED, after].concat();
            for text in [[before, secret, after].concat(), clean.clone()] {
                assert_eq!(redact(&text, &environment()), clean);
            }
        }
    }

    #[test]
    fn ordinary_text_and_code_stay() {
        let texts = [
            "Add Bearer authentication to postgres in development, with bert-base and safe.directory",
            "http://localhost:8080/a@b http://localhost:3000?email=bob@example.org git@host:x.git ssh://git@host/x",
            "/home/owner/.ssh/id, task-0123456789abcdef, sk-learn-extensions",
            "SORT_KEY=created_at PRIMARY_KEY=customer_id API_KEY=process.env.API_KEY DB_PASSWORD=$DB_PASSWORD",
            "token = self.next_token, secret = sha256(data), sorted(key=itemgetter), login(password=password)",
            "unexpected token: Float64Literal; password: required; the first pass: 12345678; MAX_TOKENS=10000000",
            "It begins with -----BEGIN PRIVATE KEY----- as usual. IMPORTANT: run migration 12 by hand.",
        ];
        texts.into_iter().for_each(|text| assert_eq!(redact(text, &environment()), text));
    }
}
