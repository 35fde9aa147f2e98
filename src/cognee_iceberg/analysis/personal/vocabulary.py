"""The terms that name personal data. Each is singular, with its words run together."""

from cognee_iceberg.words import vocabulary


def _by_term(**categories: str) -> dict[str, str]:
    return {term: category for category, terms in categories.items() for term in terms.split()}


ALWAYS = _by_term(
    name="""firstname lastname middlename givenname familyname surname forename maidenname fname
        lname middleinitial birthname realname vorname nachname prenom apellido""",
    email="email emailaddress emailaddr mailaddress emailid",
    phone="""phone telephone tel fax cellphone mobilephone mobilenumber mobileno cellnumber msisdn
        contactnumber contactno smsnumber whatsapp callerid telefon telefono""",
    address="""streetaddress addressline homeaddress postaladdress mailingaddress billingaddress
        shippingaddress deliveryaddress residentialaddress housenumber""",
    government_id="""ssn socialsecurity socialinsurance nationalinsurance nationalid
        nationalidentity nationalidentification passport passportid driverlicense driverlicence
        drivinglicense drivinglicence taxid taxpayerid taxidentification taxnumber itin aadhaar cpf
        governmentid idcard identitycard voterid licenseplate licenceplate numberplate""",
    demographic="""birthdate dateofbirth dob birthday birthyear yearofbirth birthmonth monthofbirth
        dayofbirth birthdatetime birthplace placeofbirth geburtsdatum maritalstatus
        sexualorientation genderidentity pronoun politicalaffiliation""",
    financial="""creditcard debitcard cardnumber cardno ccnumber ccnum cvv cvc iban bankaccount
        routingnumber sortcode cardlast cardlastfour lastfour cardexpiry cardexpiration
        creditscore salary""",
    device="""ipaddress ipaddr clientip remoteip remoteaddr userip useragent imei imsi idfa idfv
        gaid advertisingid devicetoken pushtoken devicefingerprint cookieid""",
    username="username userlogin loginname gamertag",
    credentials="""password passwd pwd passphrase passcode passwordsalt securityanswer accesstoken
        refreshtoken authtoken sessiontoken apikey totpsecret mfasecret""",
    health="""bloodtype bloodgroup bloodpressure medicalrecord medicalhistory medicalcondition
        healthcondition mrn nhsnumber""",
    biometric="biometric faceembedding faceprint voiceprint irisscan retinascan",
)
"""Personal in any table, unless a qualifier names a thing: `store_phone`."""

OF_A_PERSON = _by_term(
    name="name fullname displayname nickname legalname",
    email="mail",
    phone="mobile",
    address="""address addr street streetname city town state province region county country zip
        zipcode postcode postalcode postal suburb apartment pobox""",
    location="latitude longitude lat lon lng long coordinate geolocation geohash gps location",
    government_id="tin vin licensenumber licencenumber",
    demographic="age gender sex race ethnicity nationality citizenship religion",
    financial="income wage payrate pan",
    device="ip ipv macaddress deviceid",
    username="login handle",
    credentials="pin secret",
    health="diagnosis allergy medication disability symptom bmi pregnancy",
    biometric="fingerprint photo avatar avatarurl portrait selfie",
)
"""Personal only when they describe a person: a store has a city and a product has a name."""

GENERIC_TERMS = vocabulary(
    "name fullname displayname state age handle login long mobile location fingerprint secret"
)
"""Not personal after any qualifier other than a person: `order_state`."""

PEOPLE = vocabulary(
    """person user customer cust client member employee emp staff worker contact lead prospect
    subscriber patient student teacher instructor applicant candidate guest visitor buyer shopper
    payer payee recipient sender receiver author owner holder cardholder accountholder driver rider
    passenger traveler traveller attendee participant respondent requester assignee reporter
    reviewer manager spouse guardian dependent beneficiary borrower resident
    citizen voter donor volunteer doctor physician nurse individual profile consumer player
    creator"""
)

DESTINATIONS = vocabulary(
    "billing bill shipping ship mailing delivery home residence residential birth"
)
"""Qualifiers that imply a person: `billing_city`."""

THINGS = vocabulary(
    """company business organization organisation org store shop warehouse branch office
    headquarter hq merchant vendor supplier manufacturer publisher airport station school hotel
    restaurant venue facility hospital bank server host database db jdbc smtp proxy gateway
    product app brand campaign template"""
)

FILLER = vocabulary(
    """value text string str raw number num no nr digit code line list primary secondary alternate
    alternative alt other main work personal current previous old new original normalized
    normalised formatted hash hashed sha md encrypted enc attribute property field data detail info
    information element geo the a an s full preferred default"""
)
"""Words that change nothing about what a name refers to."""

FLAG_OR_COUNT_PREFIXES = vocabulary(
    """is has have can allow accept enable use no not count total avg average min max sum n send
    sent opt verify require"""
)
"""First words of a column that is only about the term: `has_email`."""
