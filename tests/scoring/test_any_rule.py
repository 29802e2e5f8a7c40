"""The rule for a user's own questions, in several languages."""

import pytest
from helpers import read_jsonl, said

from hayrick.scores.verdicts import judge

RIGHT = [
    ("Große Straße", "In der GROSSEN oder GROSSE STRASSE."),
    ("Müller", "Herr MU\u0308LLER."),
    ("l'œuvre", "C’est « L’OEUVRE »."),
    ("Évreux", "à ÉVREUX"),
    ("15 %", "15\u202f%"),
    ("15 %", "about **15**%"),
    ("1.250,50", "1 250,50 €"),
    ("1,250.50", "1250.50"),
    ("$500", "500.00 dollars"),
    ("30", "30kg"),
    ("30 days", "the 30-days notice"),
    ("Logroño.", "¡LOGROÑO!"),
    ("青龍七號", "密碼是「青龍七號」。"),
    ("30天", "期限为３０ 天。"),
    ("ガラス", "材料はｶﾞﾗｽです"),
    ("ABC", "コードはＡＢＣです"),
    ("ジョン・スミス", "ジョンスミスさん"),
    ("C:\\temp", "Answer: C:\\temp"),
    ("-5", "It is −5 degrees"),
    ("12%", "Answer: $12\\%$"),
    ("$500", "\\boxed{\\$500}"),
    ("45 days", "\\boxed{45\\ \\mathrm{days}}"),
    ("5", "- 5"),
    ("30", "a 30-day notice"),
    ("Paris", "Paris—the capital"),
    ("Paris", "Lyon and Paris are named.\nSo the answer is Paris."),
    ("Paris", "It is Paris. The answer is based on the second line."),
    ("no", "No, it cannot."),
    ("no", "no it cannot"),
    ("not before May", "Answer: not before May"),
    ("more than 5", "It is more than 5."),
    ("राम", "उत्तर: राम।"),
    ("باريس", "يقع بباريس"),
    ("서울", "서울입니다"),
]
WRONG = [
    ("año", "ano"),
    ("Bau", "der Baum"),
    ("rose", "prose"),
    ("5 days", "2.5 days"),
    ("5 days", "15 days"),
    ("250", "1,250"),
    ("3.5", "3.55"),
    ("3.5", "35"),
    ("10", "at 10:30"),
    ("K7", "K7X"),
    ("7", "B7"),
    ("-5", "5"),
    ("5", "It is −5."),
    ("5", "Answer: more than 5"),
    ("Paris", "Answer: not Paris"),
    ("Paris", "Paris and Lyon are named.\nThe final answer is: Lyon"),
    ("father", "his step-father"),
    ("no", "The text has no information on that."),
    ("राम", "रामायण"),
    ("علم", "معلم"),
    ("C:\\temp", "Answer: C:\\users"),
    ("三天", "十三天"),
    ("5000", "5000万円"),
    ("カラス", "ガラス"),
    ("Paris", "<think>Paris?</think>Lyon"),
    ("Paris", ""),
]


def marks(answer, output, **more):
    case = {"id": "q", "task": "questions", "rule": "any", "unit": "tokens", "length": 9, "depth": 0}
    case |= {"question": "Wo?", "answers": [answer], **more}
    verdict = judge(case, said(output))
    return verdict["score"], verdict["strict"]


@pytest.mark.parametrize(("answer", "output"), RIGHT)
def test_right(answer, output):
    assert marks(answer, output) == (1, 1)


@pytest.mark.parametrize(("answer", "output"), WRONG)
def test_wrong(answer, output):
    assert marks(answer, output) == (0, 0)


def test_any_alias_is_right():
    assert marks("45 jours", "Quarante cinq jours.", aliases=["six semaines", "quarante-cinq jours"]) == (
        1,
        1,
    )


def test_a_repeated_question_is_no_answer():
    assert marks("金沢", "金沢か東京か？東京です。", question="金沢か東京か？") == (0, 0)


def test_only_the_marked_answer_is_read_and_a_copy_of_every_line_fails():
    assert marks("Paris", "Not Paris.\nAnswer: Lyon") == (0, 0)
    decoys = ["The depot is in Lyon."]
    assert marks("Paris", "The office is in Paris. The depot is in Lyon.", candidates=decoys) == (0, 0)
    assert marks("Paris", "The depot is in Lyon.\nAnswer: Paris", candidates=decoys) == (1, 1)


def test_the_known_model_labelled_replies(shared):
    for reply in read_jsonl(shared / "cases" / "own-replies.jsonl"):
        found = marks(reply["answer"], reply["output"], question=reply["question"])
        assert found == (reply["right"], reply["right"]), reply["kind"]
