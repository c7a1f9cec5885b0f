"""The names and places that the made-up graphs draw from."""

FIRST_NAMES = """
Aaron Ada Ahmed Aiko Alba Amara Anders Anika Arjun Astrid Beatriz Bram Bruno Camille Carlos Chen Chloe Dagmar Daniel
Deniz Diego Edith Elif Emeka Emma Erik Esra Farah Felix Fiona Freya Gavin Giulia Greta Hana Hassan Helga Hugo Ines
Ingrid Ivan Jamal Jana Joao Jonas Julia Kamal Karin Kenji Kofi Lars Laura Leila Liam Lotte Lucia Malik Marco Marta
Mehmet Mila Nadia Naomi Nils Noor Olga Omar Oscar Paula Pavel Priya Rafael Renate Rosa Ruben Sanne Selin Simon Sofia
Stefan Tamar Theo Tomas Ursula Vera Victor Wendy Xavier Yara Yusuf Zoe
""".split()

# A surname is a stem and an ending, so that each person of a graph can have their own.
SURNAME_STEMS = """
Ald Ash Bal Berg Bran Cald Cor Dal Dem Eck Fal Fen Gal Gron Hal Hart Isk Jan Kar Kov Lind Lor Mar Mol Nor Oak Ost Pell
Quin Rad Ros Sal Stan Tal Thorn Ul Val Wen Yal Zel
""".split()
SURNAME_ENDINGS = "berg by dahl ell er escu etti ez field ford ini ley mann ner ova owski quist sen ton wick".split()

# Invented words for brands, firms, vessels and the like are made in the same way.
WORD_STEMS = """
Alt Arv Bel Bor Cal Cren Dor Dyn Elm Ev Fab Flor Gal Grev Hel Ix Jun Kel Lum Mer Nex Nov Orb Pax Quor Riv Sol Syl Tar
Trev Umb Vel Ver Wex Zan
""".split()
WORD_ENDINGS = "ada ana aris ero essa exa ica ion ira ium ola onix ora ova una yra".split()

ADJECTIVES = """
Amber Bitter Blue Broken Burning Crimson Distant Electric Empty Endless Fading Frozen Gentle Golden Hidden Hollow Lonely
Lost Midnight Northern Pale Quiet Restless Secret Silent Silver Velvet Wandering Wild Winter
""".split()
NOUNS = """
Anchor Bridge Canyon Compass Crown Dawn Echo Feather Garden Harbour Horizon Island Lantern Letter Meadow Mirror Moon
Orchard Promise Rain River Road Shadow Shore Sparrow Storm Summer Tide Tower Valley Window
""".split()

CITIES = {
    "Austria": ["Vienna", "Graz"],
    "Belgium": ["Antwerp", "Ghent"],
    "Brazil": ["Recife", "Curitiba"],
    "Canada": ["Toronto", "Halifax"],
    "China": ["Shanghai", "Shenzhen"],
    "Denmark": ["Aarhus", "Odense"],
    "France": ["Paris", "Lyon", "Nantes"],
    "Germany": ["Berlin", "Hamburg", "Leipzig"],
    "Greece": ["Athens", "Patras"],
    "India": ["Mumbai", "Pune"],
    "Ireland": ["Dublin", "Cork"],
    "Italy": ["Milan", "Turin", "Bologna"],
    "Japan": ["Osaka", "Tokyo"],
    "Mexico": ["Monterrey", "Puebla"],
    "Netherlands": ["Utrecht", "Rotterdam"],
    "Norway": ["Oslo", "Bergen"],
    "Poland": ["Warsaw", "Gdansk"],
    "Portugal": ["Porto", "Lisbon"],
    "Spain": ["Madrid", "Valencia", "Bilbao"],
    "Sweden": ["Stockholm", "Uppsala"],
    "Switzerland": ["Zurich", "Basel"],
    "Turkey": ["Izmir", "Ankara"],
    "United Kingdom": ["London", "Leeds"],
    "United States": ["Boston", "Denver", "Seattle"],
}
