"""Provinces and municipalities, so that one is seen to be a place even if no table in the index has it."""

from rapidfuzz import process
from rapidfuzz.distance import OSA

_PROVINCES = """drenthe, flevoland, fryslan, gelderland, groningen, limburg, noord brabant, noord holland, overijssel,
utrecht, zeeland, zuid holland"""
_MUNICIPALITIES = """aa en hunze, aalsmeer, aalten, achtkarspelen, alblasserdam, albrandswaard, alkmaar, almelo,
almere, alphen aan den rijn, alphen chaam, altena, ameland, amersfoort, amstelveen, amsterdam, apeldoorn, arnhem,
assen, asten, baarle nassau, baarn, barendrecht, barneveld, beek, beekdaelen, beesel, berg en dal, bergeijk, bergen,
bergen op zoom, berkelland, bernheze, best, beuningen, beverwijk, bladel, blaricum, bloemendaal,
bodegraven reeuwijk, boekel, borger odoorn, borne, borsele, boxtel, breda, bronckhorst, brummen, brunssum, bunnik,
bunschoten, buren, capelle aan den ijssel, castricum, coevorden, cranendonck, culemborg, dalfsen, dantumadiel,
de bilt, de fryske marren, de ronde venen, de wolden, delft, den helder, deurne, deventer, diemen, dijk en waard,
dinkelland, doesburg, doetinchem, dongen, dordrecht, drechterland, drimmelen, dronten, druten, duiven,
echt susteren, edam volendam, ede, eemnes, eemsdelta, eersel, eijsden margraten, eindhoven, elburg, emmen,
enkhuizen, enschede, epe, ermelo, etten leur, geertruidenberg, geldrop mierlo, gemert bakel, gennep, gilze en rijen,
goeree overflakkee, goes, goirle, gooise meren, gorinchem, gouda, groningen, gulpen wittem, haaksbergen, haarlem,
haarlemmermeer, halderberge, hardenberg, harderwijk, hardinxveld giessendam, harlingen, hattem, heemskerk,
heemstede, heerde, heerenveen, heerlen, heeze leende, heiloo, hellendoorn, helmond, hendrik ido ambacht, hengelo,
het hogeland, heumen, heusden, hillegom, hilvarenbeek, hilversum, hoeksche waard, hof van twente, hollands kroon,
hoogeveen, hoorn, horst aan de maas, houten, huizen, hulst, ijsselstein, kaag en braassem, kampen, kapelle, katwijk,
kerkrade, koggenland, krimpen aan den ijssel, krimpenerwaard, laarbeek, land van cuijk, landgraaf, landsmeer,
lansingerland, laren, leeuwarden, leiden, leiderdorp, leidschendam voorburg, lelystad, leudal, leusden, lingewaard,
lisse, lochem, loon op zand, lopik, losser, maasdriel, maasgouw, maashorst, maassluis, maastricht, medemblik,
meerssen, meierijstad, meppel, middelburg, midden delfland, midden drenthe, midden groningen, moerdijk, molenlanden,
montferland, montfoort, mook en middelaar, neder betuwe, nederweert, nieuwegein, nieuwkoop, nijkerk, nijmegen,
nissewaard, noardeast fryslan, noord beveland, noordenveld, noordoostpolder, noordwijk,
nuenen gerwen en nederwetten, nunspeet, oegstgeest, oirschot, oisterwijk, oldambt, oldebroek, oldenzaal, olst wijhe,
ommen, oost gelre, oosterhout, ooststellingwerf, oostzaan, opmeer, opsterland, oss, oude ijsselstreek, ouder amstel,
oudewater, overbetuwe, papendrecht, peel en maas, pekela, pijnacker nootdorp, purmerend, putten, raalte,
reimerswaal, renkum, renswoude, reusel de mierden, rheden, rhenen, ridderkerk, rijssen holten, rijswijk, roerdalen,
roermond, roosendaal, rotterdam, rozendaal, rucphen, s gravenhage, s hertogenbosch, schagen, scherpenzeel, schiedam,
schiermonnikoog, schouwen duiveland, simpelveld, sint michielsgestel, sittard geleen, sliedrecht, sluis,
smallingerland, soest, someren, son en breugel, stadskanaal, staphorst, stede broec, steenbergen, steenwijkerland,
stein, stichtse vecht, sudwest fryslan, terneuzen, terschelling, texel, teylingen, tholen, tiel, tilburg, tubbergen,
twenterand, tynaarlo, tytsjerksteradiel, uitgeest, uithoorn, urk, utrecht, utrechtse heuvelrug, vaals,
valkenburg aan de geul, valkenswaard, veendam, veenendaal, veere, veldhoven, velsen, venlo, venray,
vijfheerenlanden, vlaardingen, vlieland, vlissingen, voerendaal, voorne aan zee, voorschoten, voorst, vught,
waadhoeke, waalre, waalwijk, waddinxveen, wageningen, wassenaar, waterland, weert, west betuwe, west maas en waal,
westerkwartier, westerveld, westervoort, westerwolde, westland, weststellingwerf, wierden, wijchen, wijdemeren,
wijk bij duurstede, winterswijk, woensdrecht, woerden, wormerland, woudenberg, zaanstad, zaltbommel, zandvoort,
zeewolde, zeist, zevenaar, zoetermeer, zoeterwoude, zuidplas, zundert, zutphen, zwartewaterland, zwijndrecht, zwolle"""

_BY_LEVEL = {
    level: {name.strip() for name in names.split(",")}
    for level, names in (("province", _PROVINCES), ("municipality", _MUNICIPALITIES))
}
WELL_KNOWN_PLACES = {
    name: [level for level, own in _BY_LEVEL.items() if name in own] for names in _BY_LEVEL.values() for name in names
}
"""The levels of each name, as `place_name` writes it."""
_TYPO_FROM = 8
"""A shorter name is often one letter away from a word: Woerden, woorden."""
_LONG_NAMES = [name for name in WELL_KNOWN_PLACES if len(name) >= _TYPO_FROM]


def misspelt(word: str) -> list[str]:
    """The one name that the word is a single slip away from, if the slip leaves its first letter alone."""
    near = process.extract(word, _LONG_NAMES, scorer=OSA.distance, score_cutoff=1) if len(word) >= _TYPO_FROM else []
    return [name for name, _, _ in near if len(near) == 1 and name[0] == word[0]]
