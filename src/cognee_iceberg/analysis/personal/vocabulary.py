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

CATEGORIES = frozenset((*ALWAYS.values(), *OF_A_PERSON.values()))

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

NOT_POSTAL = vocabulary("contract token wallet pool pair vault router miner validator memory")
"""Qualifiers of an address at which nobody lives."""

FILLER = vocabulary(
    """value text string str raw number num no nr digit code line list primary secondary alternate
    alternative alt other main work personal current previous old new original normalized
    normalised formatted hash hashed sha md encrypted enc attribute property field data detail info
    information element geo the a an s full preferred default c pc"""
)
"""Words that change nothing about what a name refers to. Salesforce adds `__c` and `__pc`."""

FLAG_OR_COUNT_PREFIXES = vocabulary(
    """is has have can allow accept enable use no not count total avg average min max sum n send
    sent opt verify require"""
)
"""First words of a column that is only about the term: `has_email`."""

TRANSLATIONS = _by_term(
    national_id="주민등록번호 주민번호 외국인등록번호 マイナンバー 個人番号 身份证 身份證 身分證",
    passport="여권 パスポート 旅券 护照 護照",
    driver_license="운전면허 運転免許 驾驶证 駕照",
    email="이메일 메일 メール 邮箱 邮件地址 電子郵件 郵箱",
    phone="전화 휴대폰 핸드폰 연락처 電話 携帯 电话 手机 手機",
    real_name="성명 氏名 姓名",
    name="이름 名前 名称",
    birth_date="생년월일 생일 生年月日 誕生日 出生日期 生日",
    gender="성별 性別 性别",
    age="나이 연령 年齢 年龄 年齡",
    address="주소 住所 アドレス 地址 住址",
    postal_code="우편번호 郵便番号 邮编",
    bank_account="계좌번호 口座番号 银行账号 銀行帳號",
    card_number="카드번호 カード番号 银行卡 信用卡",
    password="비밀번호 パスワード 密码 密碼",
    number="번호 番号 号码 號碼 号 號",
    customer="고객 顧客 客户 客戶",
    user="사용자 회원 ユーザー 会員 用户 用戶 会员",
    employee="직원 사원 従業員 社員 员工 員工",
    shipping="배송 配送 收货",
    company="회사 매장 会社 店舗 公司 门店",
    has="是否",
)
"""Korean, Japanese and Chinese terms, each with the English one that the rules above know."""
