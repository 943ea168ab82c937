"""The providers' keys and tokens, which can be told by their shape alone."""

# A keyword that every match holds, and the pattern. Where a pattern has a group, only that part is secret.
TOKEN_FORMATS = (
    ("cully_", r"cully_[A-Za-z0-9_-]{43,}+"),
    # OpenAI, Anthropic, OpenRouter and others
    ("sk-", r"sk-[A-Za-z0-9_-]{20,}+"),
    # AWS
    ("AKIA", r"AKIA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("ASIA", r"ASIA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    # GitHub and GitLab
    *((f"gh{kind}_", rf"gh{kind}_[A-Za-z0-9]{{20,}}+") for kind in "pousr"),
    ("github_pat_", r"github_pat_[A-Za-z0-9_]{22,}+"),
    *(
        (f"gl{kind}-", rf"gl{kind}-[A-Za-z0-9_-]{{20,}}+(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?")
        for kind in ("pat", "dt", "rt", "ptt", "cbt", "oas")
    ),
    # Slack and Discord
    ("xox", r"xox[a-z]-[A-Za-z0-9-]{10,}+"),
    ("xapp-", r"xapp-\d-[A-Za-z0-9-]{10,}+"),
    ("hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,}+)"),
    ("/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d++/([A-Za-z0-9_-]{20,}+)"),
    # Google
    ("AIza", r"AIza[A-Za-z0-9_-]{30,}+"),
    ("ya29.", r"ya29\.(?:[a-z]\.)?[A-Za-z0-9_-]{20,}+"),
    ("GOCSPX-", r"GOCSPX-[A-Za-z0-9_-]{20,}+"),
    # Stripe
    ("k_live_", r"[sr]k_live_[A-Za-z0-9]{10,}+"),
    ("k_test_", r"[sr]k_test_[A-Za-z0-9]{10,}+"),
    ("whsec_", r"whsec_[A-Za-z0-9+/=]{20,}+"),
    # Package and model registries
    ("npm_", r"npm_[A-Za-z0-9]{30,}+"),
    ("pypi-", r"pypi-Ag[A-Za-z0-9_-]{30,}+"),
    ("dckr_pat_", r"dckr_pat_[A-Za-z0-9_-]{20,}+"),
    ("hf_", r"hf_[A-Za-z0-9]{30,}+"),
    # SendGrid, Groq, xAI, DigitalOcean, Shopify, Linear, Atlassian, Databricks, Vault, Tailscale and age
    ("SG.", r"SG\.[A-Za-z0-9_-]{16,}+\.[A-Za-z0-9_-]{16,}+"),
    ("gsk_", r"gsk_[A-Za-z0-9]{40,}+"),
    ("xai-", r"xai-[A-Za-z0-9]{40,}+"),
    ("_v1_", r"do[opr]_v1_[a-f0-9]{64}"),
    ("shp", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}+"),
    ("lin_api_", r"lin_api_[A-Za-z0-9]{30,}+"),
    ("ATATT3", r"ATATT3[A-Za-z0-9_=-]{40,}+"),
    ("dapi", r"dapi[a-f0-9]{32,}+"),
    ("hvs.", r"hvs\.[A-Za-z0-9_-]{24,}+"),
    ("tskey-", r"tskey-[A-Za-z0-9-]{20,}+"),
    ("AGE-SECRET-KEY-", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}+"),
    # Grafana, Telegram, Doppler, Postman, Sentry, New Relic, PlanetScale, Supabase and Terraform Cloud
    ("glsa_", r"glsa_[A-Za-z0-9]{32}_[a-f0-9]{8}"),
    (":AA", r"(?:bot)?(\d{8,10}:AA[A-Za-z0-9_-]{32,}+)"),
    ("dp.", r"dp\.(?:pt|st|sa|ct)\.(?:[a-z_]{1,20}\.)?[A-Za-z0-9]{40,}+"),
    ("PMAK-", r"PMAK-[a-f0-9]{24}-[a-f0-9]{34,}+"),
    ("sntry", r"sntry[su]_[A-Za-z0-9+/=_]{40,}+"),
    ("NRAK-", r"NRAK-[A-Z0-9]{27,}+"),
    ("pscale_", r"pscale_(?:pw|tkn|oauth)_[A-Za-z0-9_-]{32,}+"),
    ("sbp_", r"sbp_[a-f0-9]{40,}+"),
    (".atlasv1.", r"[A-Za-z0-9]{14}\.atlasv1\.[A-Za-z0-9_-]{40,}+"),
    # JSON Web Tokens, and the signatures of pre-signed URLs
    ("eyJ", r"(?<![_-])eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{3,}+(?:\.[A-Za-z0-9_-]++){1,3}"),
    ("-Signature=", r"X-(?:Amz|Goog)-Signature=([a-f0-9]{32,}+)"),
    ("sig=", r"(?<=[?&])sig=([A-Za-z0-9%+/=]{40,}+)"),
)
