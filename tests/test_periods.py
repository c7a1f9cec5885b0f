"""Periods in questions, in CBS's codes and titles, and which members a period means. Today is 15 June 2025."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from question_parts import TODAY, dimension, read

from cbsqa.retrieval.period_members import meanings
from cbsqa.sources.periods import Period, periods_of
from cbsqa.sources.tables import Measure, Table, TableInfo


def period_text(period):
    if period is None:
        return ""
    start, end = period.start, period.end
    return {
        "year": f"{start:%Y}",
        "school-year": f"{start:%Y}/{end:%y}",
        "years": f"{start:%Y}-{end:%Y}",
        "half-year": f"{start:%Y}H{end.month // 6}",
        "quarter": f"{start:%Y}Q{end.month // 3}",
        "month": f"{start:%Y-%m}",
        "week": f"{start:%Y}W{start.timetuple().tm_yday // 7 + 1}",
        "day": f"{start}",
        "other": f"{start}+{end}",
    }[period.grain]


def span_text(span):
    """`a..b` is a range and `..` the latest; `~` marks an approximate period and `?` an ambiguous one."""
    bounds = period_text(span.first) if span.is_single else f"{period_text(span.first)}..{period_text(span.last)}"
    return "?" if span.ambiguous else "~" * span.approximate + bounds


YEARS = {
    "inwoners 2020": "2020",
    "2020 inwoners Breda": "2020",
    "Hoeveel inwoners in '19?": "2019",
    "inwoners in ’98": "1998",
    "INWONERS IN 2020.": "2020",
    "inwoners in2020": "2020",
    "Huizenprijs in 2019 en 2023": "2019 2023",
    "inwoners 2019,2020,2021": "2019 2020 2021",
    "2020 vergeleken met 2015": "2020 2015",
    "2020 in verhouding tot 2015": "2020 2015",
    "Hoe verhoudt 2020 zich tot 2022?": "2020 2022",
    "Was de omzet in 2020 hoger dan 2019?": "2020 2019",
    "begroting voor 2023": "2023",
    "omzet over 2020": "2020",
    "huizenprijzen van 2015": "2015",
    "inwoners 2020 per provincie": "2020",
    "afval in 2020 kg per inwoner": "2020",
    "mannen van 15 tot 25 2020": "2020",
    "huishoudens met 1 en 2020": "2020",
    "werklozen onder 25 2020": "2020",
}
NOT_YEARS = {
    "gemeenten met meer dan 2000 inwoners": "",
    "gemeenten met meer dan 2000 inwoners in 2005": "2005",
    "auto's van 2000 kg": "",
    "auto's van 1900 tot 2000 kg in 2021": "2021",
    "auto's van 1900-2000 kg in 2021": "2021",
    "users of 500-2000 MWh": "",
    "bedrijven met tussen 1000 en 2000 werknemers": "",
    "een huur van € 1950": "",
    "inkomen onder de 2000": "",
    "firms with 2000 or more staff": "",
    "omzet van 12020 of 2020,5 of 1,2020": "",
    "CPI (2015=100) in 2022": "2022",
    "bbp in 2022 in prijzen van 2015": "2022",
    "What was GDP in 2022 at 2015 prices?": "2022",
    "index met basisjaar 2015 in 2022": "2022",
    "bedrijven naar SBI 2008 in 2022": "2022",
    "bedrijven naar SBI'93 in 2005": "2005",
    "inwoners van postcode 2011": "",
}
QUARTERS_AND_HALVES = {
    "eerste kwartaal 2020": "2020Q1",
    "het 2e kwartaal van 2020": "2020Q2",
    "3de kwartaal 2020": "2020Q3",
    "2020 4e kw": "2020Q4",
    "kwartaal 3 2020": "2020Q3",
    "kw3 2020": "2020Q3",
    "Q1 2020": "2020Q1",
    "Q1-2020": "2020Q1",
    "Q1 '20": "2020Q1",
    "omzet Q1 23": "2023Q1",
    "2020 Q1": "2020Q1",
    "2020Q1": "2020Q1",
    "2020-Q1": "2020Q1",
    "2020KW04": "2020Q4",
    "2020Q5": "?",
    "the second quarter of 2020": "2020Q2",
    "the last quarter of 2016": "2016Q4",
    "het eerste en derde kwartaal van 2020": "2020Q1 2020Q3",
    "the first, second, and third quarters of 2021": "2021Q1 2021Q2 2021Q3",
    "quarters two and three of 2019": "2019Q2 2019Q3",
    "Q1 t/m Q3 2020": "2020Q1..2020Q3",
    "de eerste drie kwartalen van 2020": "2020Q1..2020Q3",
    "het eerste kwartaal van 2019 en 2020": "2019Q1 2020Q1",
    "Q4 2019 en Q1 2020": "2019Q4 2020Q1",
    "2019 Q4 en 2020 Q1": "2019Q4 2020Q1",
    "Hoe was 2020 in het derde kwartaal?": "2020Q3",
    "eerste halfjaar 2021": "2021H1",
    "de tweede helft van 2021": "2021H2",
    "the first half of 2018": "2018H1",
    "H1 2021": "2021H1",
    "productie van H2 in Nederland": "",
    "de eerste helft van de zwangerschap": "",
    "omzet per kwartaal 2020": "2020",
}
MONTHS = {
    "maart 2020": "2020-03",
    "mrt. 2020": "2020-03",
    "2020 maart": "2020-03",
    "maart2020": "2020-03",
    "werkloosheid mei 23": "2023-05",
    "Sept '21": "2021-09",
    "03-2020": "2020-03",
    "3/2020": "2020-03",
    "2020-03": "2020-03",
    "1995-03": "1995-03",
    "2020MM03": "2020-03",
    "inflation in May 2020": "2020-05",
    "How many people may vote in 2021?": "2021",
    "Hoeveel jongens heten Jan?": "",
    "over April, May and June 2020": "2020-04 2020-05 2020-06",
    "Jan Feb and March 2023": "2023-01 2023-02 2023-03",
    "from March to July 2020": "2020-03..2020-07",
    "between May and August 2021": "2021-05..2021-08",
    "juni-augustus 2022": "2022-06..2022-08",
    "november tot februari 2020": "2019-11..2020-02",
    "van november 2019 tot februari": "2019-11..2020-02",
    "tussen november en februari 2020": "2019-11..2020-02",
    "maart 2019, 2020 en 2021": "2019-03 2020-03 2021-03",
    "de zomer van 2022": "2022-06..2022-08",
    "de laatste drie maanden van 2020": "2020-10..2020-12",
    "begin 2020": "~2020-01",
    "at year-end 2022": "~2022-12",
    "eind 2023, in het vierde kwartaal": "2023Q4",
    "inflatie in maart": "2025-03",
    "inflatie in oktober": "2024-10",
}
WEEKS_AND_DAYS = {
    "week 12 van 2020": "2020W12",
    "2020 wk12": "2020W12",
    "2020-W12": "2020W12",
    "2020W112": "2020W12",
    "de 12e week van 2020": "2020W12",
    "de eerste week van 2020": "2020W1",
    "the third week of 2020": "2020W3",
    "week 10 t/m 14 2020": "2020W10..2020W14",
    "week 10 en 12 van 2020": "2020W10 2020W12",
    "week 60 van 2020": "?",
    "per week 12 uur werken in 2020": "2020",
    "15 maart 2020": "2020-03-15",
    "15-3-2020": "2020-03-15",
    "15-03-'20": "2020-03-15",
    "prijs op 15-03-20": "2020-03-15",
    "15.03.2020": "2020-03-15",
    "2020-03-15": "2020-03-15",
    "March 15, 2020": "2020-03-15",
    "on the 15th of March 2020": "2020-03-15",
    "the price on March 3rd": "2025-03-03",
    "the price on 03/15/2020": "2020-03-15",
    "de prijs op 03/04/2020": "2020-04-03",
    "the price on 03/04/2020": "?",
    "30 februari 2020": "?",
    "29 februari 2020": "2020-02-29",
    "op 24 en 25 augustus 2012": "2012-08-24 2012-08-25",
    "1 t/m 7 mei 2020": "2020-05-01..2020-05-07",
    "jongeren van 15-25 januari 2020": "2020-01-15..2020-01-25",
    "ouderen van 65 januari 2020": "2020-01",
    "bevolking op 1 januari": "",
    "bevolking op 1 januari in Breda, 2020": "2020-01-01",
}
SCHOOL_YEARS = {
    "2020/2021": "2020/21",
    "2020/'21": "2020/21",
    "'20/'21": "2020/21",
    "1999/00": "1999/00",
    "schooljaar 2020-2021": "2020/21",
    "schooljaar 20/21": "2020/21",
    "2020SJ00": "2020/21",
    "2018/19 tot en met 2021/22": "2018/19..2021/22",
    "van schooljaar 2018-2019 tot 2021-2022": "2018/19..2021/22",
    "na 2020/21": "2021/22..",
    "vóór 2020/21": "..2019/20",
}
RANGES = {
    "2015-2020": "2015..2020",
    "2015 – 2020": "2015..2020",
    "2015-20": "2015..2020",
    "van 2015 t/m 2020": "2015..2020",
    "tussen de jaren 2015 en 2019": "2015..2019",
    "from 2015 through 2020": "2015..2020",
    "2010-2012 en 2020": "2010..2012 2020",
    "de jaren zestig": "1960..1969",
    "de jaren '90": "1990..1999",
    "in the 1990s": "1990..1999",
    "in the nineties": "1990..1999",
    "sinds 2015": "2015..",
    "sinds maart 2020": "2020-03..",
    "from 2015 onwards": "2015..",
    "exports from 2015 on": "2015..",
    "na 2021": "2022..",
    "after Q4 2021": "2022Q1..",
    "na week 10 van 2020": "2020W11..",
    "na week 10 van 2021": "2021W11..",
    "vóór 2000": "..1999",
    "before March 2020": "..2020-02",
    "tot en met 2010": "..2010",
    "2010 of eerder": "..2010",
    "after 2015 and before 2020": "2016..2019",
    "na 2015 en voor 2020": "2016..2019",
    "na 2015 tot en met 2020": "2016..2020",
    "van 2015 tot nu": "2015..",
    "van 2015 tot heden": "2015..",
    "Zijn er nu meer inwoners dan in 2015?": "2015..",
}
RELATIVE = {
    "Hoeveel inwoners heeft Breda nu?": "..",
    "What is the latest inflation?": "..",
    "vandaag de dag": "..",
    "de huidige woning in 2018": "2018",
    "vorig jaar": "2024",
    "last year's exports": "2024",
    "dit jaar": "2025",
    "next year": "2026",
    "vorige maand": "2025-05",
    "last quarter": "2025Q1",
    "vorige week": "2025W23",
    "gisteren": "2025-06-14",
    "maart vorig jaar": "2024-03",
    "vorig jaar maart": "2024-03",
    "het laatste kwartaal van vorig jaar": "2024Q4",
    "drie jaar geleden": "2022",
    "six months ago": "2024-12",
    "de afgelopen vijf jaar": "2020..2024",
    "the past 3 months": "2025-03..2025-05",
    "in the last decade": "2015..2024",
    "dit jaar vergeleken met vorig jaar": "2025 2024",
    "prijzen in mei 2022 ten opzichte van vorig jaar": "2022-05",
    "slachtoffer in de afgelopen 12 maanden, 2021": "2021",
    "Hoeveel inwoners zijn er over vijf jaar?": "2030",
    "What will it be in ten years' time?": "2035",
    "de groei over vijf jaar": "",
}
CASES = YEARS | NOT_YEARS | QUARTERS_AND_HALVES | MONTHS | WEEKS_AND_DAYS | SCHOOL_YEARS | RANGES | RELATIVE


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_periods_in_a_question(text, expected):
    assert " ".join(map(span_text, read(text).periods)) == expected


def test_a_period_is_quoted_whole_and_leaves_the_topic():
    question = read("Omzet drie jaar geleden in Breda")
    assert [question.quote(span) for span in question.periods] == ["drie jaar geleden"]
    assert question.topic == "Omzet in"


@pytest.mark.parametrize(
    ("code", "title", "expected"),
    [
        ("2020JJ00", "2020*", "2020"),
        ("2020KW02", "2020 2e kwartaal", "2020Q2"),
        ("2020MM12", "2020 December", "2020-12"),
        ("2020HJ02", "2020 2e halfjaar", "2020H2"),
        ("2020W153", "2020 week 53 (4 dagen)", "2020W53"),
        ("2020SJ00", "2020/'21", "2020/21"),
        ("20200315", "2020 zondag 15 maart", "2020-03-15"),
        ("2019JJ00", "2019 december", "2019 2019-12"),
        ("2019G300", "2017/2019", "2017-2019"),
        ("other", "2018 1st semester", "2018H1"),
        ("other", "2019 oktober - 2020 september", "2019-10-01+2020-09-30"),
        ("other", "2019 zomer", "2019-01-02+2019-12-30"),
        ("2020X000", "2020 week 0 (2 dagen)", "2020-01-02+2020-12-30"),
        ("T001", "Totaal", ""),
    ],
)
def test_periods_of_a_member(code, title, expected):
    assert " ".join(map(period_text, periods_of(code, title))) == expected


@given(st.dates(TODAY.replace(year=1900), TODAY), st.sampled_from(["year", "half-year", "quarter", "month", "day"]))
def test_periods_of_one_grain_follow_each_other(day, grain):
    period = Period.containing(day, grain)
    assert period.start <= day <= period.end
    assert period.shifted(1).start == period.end + timedelta(days=1)
    assert period.shifted(7).shifted(-7) == period


def table(codes, measure="Omzet"):
    time = dimension("time", codes if isinstance(codes, dict) else dict.fromkeys(codes, ""))
    return Table(TableInfo("T", "Cijfers", "nl", ""), (Measure("M", measure),), (time,))


def parts(kind, count, *years):
    return [f"{year}{kind}{number:02}" for year in years for number in range(1, count + 1)]


YEAR_CODES = [f"{year}JJ00" for year in range(2018, 2023)]
YEARLY = table(YEAR_CODES)
NEW_YEARS_DAY = table(YEAR_CODES, "Bevolking op 1 januari")
NEW_YEARS_EVE = table(YEAR_CODES, "Schuld op 31 december")
BIENNIAL = table(YEAR_CODES[::2])
QUARTERLY = table(parts("KW", 4, 2020) + parts("KW", 2, 2021))
MIXED = table(["2020JJ00", *parts("KW", 4, 2020), *parts("MM", 12, 2020), *parts("MM", 3, 2021)])
SCHOOL = table([f"{year}SJ00" for year in range(2018, 2022)])
MOVING = table({"a": "2019 juli - 2020 juni", "b": "2015/2018"})


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        (YEARLY, "2020", "2020JJ00"),
        (YEARLY, "2019-2021", "2019JJ00 2020JJ00 2021JJ00"),
        (YEARLY, "na 2020", "2021JJ00 2022JJ00"),
        (YEARLY, "vóór 2020", "2018JJ00 2019JJ00"),
        (BIENNIAL, "2018 tot 2022", "2018JJ00 2020JJ00 2022JJ00"),
        (NEW_YEARS_DAY, "1 januari 2020", "2020JJ00"),
        (NEW_YEARS_DAY, "begin 2020", "2020JJ00"),
        (NEW_YEARS_DAY, "van 1 januari 2019 tot 1 januari 2021", "2019JJ00 2020JJ00 2021JJ00"),
        (NEW_YEARS_EVE, "tussen eind 2019 en eind 2020", "2019JJ00 2020JJ00"),
        (QUARTERLY, "2020", "2020KW01 2020KW02 2020KW03 2020KW04"),
        (QUARTERLY, "tweede helft 2020", "2020KW03 2020KW04"),
        (QUARTERLY, "begin 2020", "2020KW01"),
        (QUARTERLY, "eind 2020", "2020KW04"),
        (QUARTERLY, "januari t/m maart 2020", "2020KW01"),
        (MIXED, "2020", "2020JJ00"),
        (MIXED, "Q2 2020", "2020KW02"),
        (MIXED, "begin 2020", "2020MM01"),
        (MIXED, "de zomer van 2020", "2020MM06 2020MM07 2020MM08"),
        (SCHOOL, "2019/20", "2019SJ00"),
        (SCHOOL, "2019-2020", "2019SJ00"),
        (SCHOOL, "2019", "2019SJ00"),
        (SCHOOL, "na 2019/20", "2020SJ00 2021SJ00"),
        (SCHOOL, "vóór 2020/21", "2018SJ00 2019SJ00"),
        (MOVING, "juli 2019 tot juni 2020", "a"),
        (MOVING, "2015-2018", "b"),
    ],
)
def test_the_members_that_a_period_means(source, text, expected):
    (span,) = read(text).periods
    plainest = meanings(span, source, source.dimensions[0], TODAY)[0]
    assert (" ".join(plainest.codes), plainest.whole) == (expected, True)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (YEARLY, "2023"),
        (YEARLY, "maart 2020"),
        (YEARLY, "Q1 2020"),
        (YEARLY, "begin 2020"),
        (YEARLY, "1 januari 2020"),
        (YEARLY, "2015 tot 2020"),
        (YEARLY, "sinds 2010"),
        (YEARLY, "na 2022"),
        (YEARLY, "30 februari 2020"),
        (NEW_YEARS_DAY, "eind 2020"),
        (NEW_YEARS_DAY, "31 december 2020"),
        (NEW_YEARS_DAY, "1 juli 2020"),
        (NEW_YEARS_EVE, "1 januari 2020"),
        (BIENNIAL, "2019"),
        (BIENNIAL, "van 2019 tot 2022"),
        (QUARTERLY, "2021"),
        (QUARTERLY, "mei 2020"),
        (QUARTERLY, "de zomer van 2020"),
        (MIXED, "2021"),
        (MIXED, "15 maart 2020"),
        (SCHOOL, "2022/23"),
        (SCHOOL, "2022"),
        (MOVING, "2020"),
        (MOVING, "2016"),
    ],
)
def test_a_period_that_the_table_lacks_is_never_swapped(source, text):
    (span,) = read(text).periods
    assert not any(members.whole for members in meanings(span, source, source.dimensions[0], TODAY))


def test_a_title_whose_years_run_backwards_gives_no_period_that_does():
    (period,) = periods_of("", "januari 2020 januari 2019")
    assert period.start <= period.end


@pytest.mark.parametrize("text", ["na 2020 tot 2020", "after 2015 until March 2015"])
def test_a_range_that_ends_before_it_starts_is_ambiguous(text):
    assert [span_text(span) for span in read(text).periods] == ["?"]
